#pragma once

#include <memory>
#include <optional>

#include "phi/c_api.h"
#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"

struct phi_context {
  // Calls use(a context of this call's own, on `stream`), so that threads do not share settings.
  template <typename Use>
  void OnStream(void* stream, Use use) const {
    if (gpu) {
      phi::GPUContext view = gpu->WithStream(static_cast<phi::gpuStream_t>(stream));
      use(view);
    } else if (cpu) {
      phi::CPUContext view = *cpu;
      use(view);
    }
  }

  std::unique_ptr<phi::Allocator> allocator;
  std::optional<phi::CPUContext> cpu;  // one of these two is set
  std::optional<phi::GPUContext> gpu;
};
