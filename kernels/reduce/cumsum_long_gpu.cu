#include <cub/device/device_scan.cuh>

#include "kernels/reduce/cumsum_long.h"
#include "phi/core/cuda_guards.cuh"

namespace phi::reduce {
namespace {

// CUB has large tiles for a sum that it recognises, and small ones for any other operation. Those
// spread a short line over more SMs.
constexpr int kShortLine = 1 << 16;

template <typename Word>
struct Plus {
  __device__ Word operator()(Word a, Word b) const { return a + b; }
};

}  // namespace

template <typename Word>
void ScanLongLine(const GPUContext& ctx, const Word* x, Word* out, int length, bool exclusive) {
  size_t bytes = LongScanScratchBytes(length);
  const Allocator::AllocationPtr scratch = ctx.AllocScratch(bytes);
  const backends::gpu::GPUDeviceGuard on_device(ctx.GetPlace().GetDeviceId());
  const backends::gpu::RelaxedCaptureGuard relaxed;  // CUB's first call asks about the device
  if (!exclusive && length <= kShortLine) {
    PADDLE_ENFORCE_GPU_SUCCESS(cub::DeviceScan::InclusiveScan(scratch->ptr(), bytes, x, out,
                                                              Plus<Word>(), length, ctx.stream()));
    return;
  }
  PADDLE_ENFORCE_GPU_SUCCESS(
      exclusive
          ? cub::DeviceScan::ExclusiveSum(scratch->ptr(), bytes, x, out, length, ctx.stream())
          : cub::DeviceScan::InclusiveSum(scratch->ptr(), bytes, x, out, length, ctx.stream()));
}

template void ScanLongLine(const GPUContext&, const uint32_t*, uint32_t*, int, bool);
template void ScanLongLine(const GPUContext&, const uint64_t*, uint64_t*, int, bool);

}  // namespace phi::reduce
