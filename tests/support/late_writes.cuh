// For showing that a kernel uses its inputs only between the kernels around it.
#pragma once

#include "phi/core/launch.cuh"
#include "phi/primitives/dependent_launch.cuh"

namespace phi::test {

struct Transfers {
  static constexpr int kMost = 12;
  int count = 0;
  const uint8_t* from[kMost];
  uint8_t* to[kMost];
  size_t bytes[kMost];
};

// It lets the next kernel start at once, and writes late, or writes rubbish early.
template <bool kIsRubbish>
__global__ void WriteInputs(Transfers transfers) {
  kps::WaitForPriorKernel();
  for (int i = 0; i < 200 && !kIsRubbish; ++i) __nanosleep(1000);
  for (int t = 0; t < transfers.count; ++t) {
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < transfers.bytes[t];
         i += size_t{gridDim.x} * blockDim.x) {
      transfers.to[t][i] = kIsRubbish ? 0xff : transfers.from[t][i];
    }
  }
}

template <typename Call>
void WithLateInputs(const GPUContext& ctx, const Transfers& transfers, Call call) {
  Launch<WriteInputs<true>>(ctx, {32, 256}, transfers);
  Launch<WriteInputs<false>>(ctx, {32, 256}, transfers);
  call();
  Launch<WriteInputs<true>>(ctx, {32, 256}, transfers);
}

}  // namespace phi::test
