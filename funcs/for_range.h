#pragma once

#include <cstddef>
#include <cstdint>

#include "phi/core/cpu_context.h"

#ifdef __CUDACC__
#include "phi/core/launch.cuh"
#include "phi/funcs/map/tuning.h"
#include "phi/primitives/dependent_launch.cuh"
#endif

namespace phi::funcs {
namespace detail {

template <typename Function>
void CallForEach(const CPUContext& /*ctx*/, size_t limit, Function function) {
  for (size_t i = 0; i < limit; ++i) function(i);
}

#ifdef __CUDACC__
template <typename Function>
__global__ void CallOncePerThread(size_t limit, Function function) {
  kps::WaitForPriorKernel();
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < limit) function(i);
}

template <typename Function>
void CallForEach(const GPUContext& ctx, size_t limit, Function function) {
  Launch<CallOncePerThread<Function>>(
      ctx, GetGpuLaunchConfig1D(kMapThreads, static_cast<int64_t>(limit)), limit, function);
}
#endif

}  // namespace detail

// ForRange(ctx, n)(function) calls function(i) for each i below n, in any order. It is for work
// that scatters, or is too small for vectors to matter.
template <typename Context>
class ForRange {
 public:
  ForRange(const Context& ctx, size_t limit) : ctx_(ctx), limit_(limit) {}

  template <typename Function>
  void operator()(Function function) const {
    detail::CallForEach(ctx_, limit_, function);
  }

 private:
  const Context& ctx_;
  size_t limit_;
};

}  // namespace phi::funcs
