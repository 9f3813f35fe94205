// Compiled once for each case, by check_primitives_compile.cmake.
#include "phi/primitives/bulk_copy.cuh"
#include "phi/primitives/wgmma.cuh"

namespace kps = phi::kps;

__global__ void Probe([[maybe_unused]] float* out) {
  using Tile = kps::SharedTile<phi::float8_e4m3fn, 64, 64>;
  [[maybe_unused]] __shared__ Tile tile;
  [[maybe_unused]] kps::Accumulator<64> sums{};
#ifdef WARP_FP8
  kps::WarpMultiplyAdd(sums, {}, tile, 0);
#elif defined(WARPGROUP_FP8)
  kps::BeginMultiplyTransposed(sums, tile, 0, tile);
#elif defined(BULK_COPY)
  kps::BulkCopy(&tile, out, sizeof(tile), kps::Mbarrier{0});
#endif
}
