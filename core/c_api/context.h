#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "phi/c_api.h"
#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"

struct phi_context {
  // Calls use(a context of this call's own, on `stream`), so that threads do not share settings.
  template <typename Use>
  void OnStream(void* stream, Use use) const {
    if (cpu) {
      phi::CPUContext view = *cpu;
      use(view);
    } else if (spare_gpu && !spare_is_taken.test_and_set(std::memory_order_acquire)) {
      const auto give_back = [](std::atomic_flag* flag) { flag->clear(std::memory_order_release); };
      const std::unique_ptr<std::atomic_flag, decltype(give_back)> taken(&spare_is_taken,
                                                                         give_back);
      spare_gpu->SetStream(static_cast<phi::gpuStream_t>(stream));
      spare_gpu->SetWorkspace(nullptr, 0);
      use(*spare_gpu);
    } else if (gpu) {
      phi::GPUContext view = gpu->WithStream(static_cast<phi::gpuStream_t>(stream));
      use(view);
    }
  }

  std::unique_ptr<phi::Allocator> allocator;
  std::optional<phi::CPUContext> cpu;  // one of these two is set
  std::optional<phi::GPUContext> gpu;
  // A copy of `gpu` for one call at a time, which spares most calls the cost of making one.
  mutable std::optional<phi::GPUContext> spare_gpu;
  mutable std::atomic_flag spare_is_taken = ATOMIC_FLAG_INIT;
};
