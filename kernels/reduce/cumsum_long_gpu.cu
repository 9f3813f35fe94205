#include <cub/device/device_scan.cuh>

#include "kernels/reduce/cumsum_long.h"
#include "phi/core/cuda_guards.cuh"

namespace phi::reduce {

template <typename Word>
void ScanLongLine(const GPUContext& ctx, const Word* x, Word* out, int length, bool exclusive) {
  size_t bytes = LongScanScratchBytes(length);
  const Allocator::AllocationPtr scratch = ctx.AllocScratch(bytes);
  const backends::gpu::GPUDeviceGuard on_device(ctx.GetPlace().GetDeviceId());
  const backends::gpu::RelaxedCaptureGuard relaxed;  // CUB's first call asks about the device
  PADDLE_ENFORCE_GPU_SUCCESS(
      exclusive
          ? cub::DeviceScan::ExclusiveSum(scratch->ptr(), bytes, x, out, length, ctx.stream())
          : cub::DeviceScan::InclusiveSum(scratch->ptr(), bytes, x, out, length, ctx.stream()));
}

template void ScanLongLine(const GPUContext&, const uint32_t*, uint32_t*, int, bool);
template void ScanLongLine(const GPUContext&, const uint64_t*, uint64_t*, int, bool);

}  // namespace phi::reduce
