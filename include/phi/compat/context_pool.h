#pragma once

#include <memory>
#include <vector>

#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"

namespace phi {

// One context for each place, for ported code that is not handed one. It needs no start-up: a
// context is made when it is first asked for. Thread-safe.
class PHI_API DeviceContextPool {
 public:
  static DeviceContextPool& Instance();
  // Makes these places' contexts now.
  static DeviceContextPool& Init(const std::vector<Place>& places);
  static bool IsInitialized() { return true; }

  // Gives out the engine's context for its place, so that ported kernels share its stream and
  // generator. The pool shares it for good. Throws if that place has one already.
  void Adopt(std::shared_ptr<DeviceContext> ctx);

  DeviceContext* Get(const Place& place);
  const CPUContext* GetByPlace(const CPUPlace& place) {
    return static_cast<const CPUContext*>(Get(place));
  }
  const GPUContext* GetByPlace(const GPUPlace& place) {
    return static_cast<const GPUContext*>(Get(place));
  }

 private:
  DeviceContextPool() = default;
};

// The generators of the pool's contexts.
PHI_API std::shared_ptr<Generator> DefaultCPUGenerator();
PHI_API std::shared_ptr<Generator> DefaultCUDAGenerator(int64_t device);

}  // namespace phi
