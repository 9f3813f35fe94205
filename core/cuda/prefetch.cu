#include "core/cuda/prefetch.h"

#include "phi/common/array.h"
#include "phi/core/launch.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/prefetch.cuh"

namespace phi::detail {
namespace {

struct Range {
  const char* data;
  int64_t bytes;
};
using Ranges = Array<Range, 4>;

__global__ void PrefetchRanges(const Ranges ranges) {
  constexpr int64_t kStep = 4096;
  kps::WaitForPriorKernel();
  for (const Range& range : ranges.values) {
    for (int64_t at = (threadIdx.x * gridDim.x + blockIdx.x) * kStep; at < range.bytes;
         at += kStep * gridDim.x * blockDim.x) {
      kps::PrefetchToL2(range.data + at, static_cast<int>(min(kStep, range.bytes - at)));
    }
  }
}

}  // namespace

void PrefetchAsync(const GPUContext& ctx, ArrayView<const DenseTensor*> tensors) {
  constexpr size_t kAtOnce = sizeof(Ranges) / sizeof(Range);
  for (size_t first = 0; first < tensors.size(); first += kAtOnce) {
    Ranges ranges{};
    for (size_t i = 0; i < kAtOnce && first + i < tensors.size(); ++i) {
      const DenseTensor& tensor = *tensors[first + i];
      ranges[i] = {static_cast<const char*>(tensor.data()),
                   static_cast<int64_t>(tensor.span_bytes())};
    }
    Launch<PrefetchRanges>(ctx, {32, 32}, ranges);
  }
}

}  // namespace phi::detail
