#include "clip.h"

namespace example {

template <typename T>
__global__ void ClipElements(const ClipCall<T> call) {
  phi::kps::WaitForPriorKernel();
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < call.size) call.Write(i);
}

template <typename T>
void Run(const phi::GPUContext& ctx, const ClipCall<T>& call) {
  constexpr int kThreads = 256;
  phi::Launch<ClipElements<T>>(ctx, {(call.size + kThreads - 1) / kThreads, kThreads}, call);
}

}  // namespace example

PD_REGISTER_KERNEL(example_clip, GPU, ALL_LAYOUT, example::ClipKernel, float, phi::float16) {}
