// Attention for sm_80 and later, and for float32 everywhere. A block takes one job.
#pragma once

#include "kernels/attention/common/ragged.h"
#include "kernels/attention/portable/slow_path.cuh"
#include "phi/core/launch.cuh"
#include "phi/primitives/dependent_launch.cuh"

namespace phi::attention::portable {

inline constexpr int kQueries = kLoopQueries;
inline constexpr int kThreads = kLoopThreads;
inline constexpr unsigned kRaggedBlocks = 1024;

// At most 96 KB, which every supported card can give a block.
template <typename T, int kHead>
using Tiles = LoopTiles<T, kHead, 128 / sizeof(T)>;

template <typename T, int kHead>
__device__ Tiles<T, kHead>& SharedTiles() {
  extern __shared__ __align__(1024) unsigned char shared_bytes[];
  return *reinterpret_cast<Tiles<T, kHead>*>(shared_bytes);
}

// Not inlined, or values that it shares with the fast path would take that path's registers.
template <typename T, int kHead>
__device__ __noinline__ void RedoJob(const Problem<T>& p, const Schedule<kQueries>& schedule,
                                     bool has_output_vectors) {
  AttendSlowly(p, schedule.JobOf(p, blockIdx.x), SharedTiles<T, kHead>(), has_output_vectors);
}

template <typename T, int kHead>
__device__ void AttendToJob(const Problem<T>& p, const Schedule<kQueries>& schedule,
                            bool has_output_vectors) {
  const Job job = schedule.JobOf(p, blockIdx.x);
  auto& tiles = SharedTiles<T, kHead>();
  OnlineSoftmax<T, kHead> softmax;
  MainLoop</*kHidesNan=*/false>(p, job, tiles, softmax, [](auto& /*values*/, int /*first_key*/) {});
  const RowSet non_finite =
      Epilogue(p, job, job.first_query + kps::WarpId() * kWarpQueries, softmax, has_output_vectors);
  if (PHI_UNLIKELY(AnyInLoopWarps(non_finite != 0)))
    RedoJob<T, kHead>(p, schedule, has_output_vectors);
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
template <typename T>
inline constexpr bool kIsNeeded = sizeof(T) == 4;  // hopper/kernel.cuh has the others
#else
template <typename T>
inline constexpr bool kIsNeeded = true;
#endif

// As many as the main loop has the registers for. Left to itself, ptxas takes more for the slow
// path.
template <typename T, int kHead>
inline constexpr int kBlocksPerSm = kHead > 64 ? 2 : (kHead == 64 && sizeof(T) == 2 ? 3 : 4);

template <typename T, int kHead>
__global__ __launch_bounds__(kThreads, kBlocksPerSm<T, kHead>) void Attention(
    const __grid_constant__ Problem<T> p, const __grid_constant__ Schedule<kQueries> schedule,
    bool has_output_vectors) {
  kps::WaitForPriorKernel();
  if constexpr (kIsNeeded<T>) {
    if (blockIdx.x < schedule.count()) AttendToJob<T, kHead>(p, schedule, has_output_vectors);
    if (blockIdx.x < kRaggedBlocks) {
      FinishRaggedBatch(p, static_cast<int>(blockIdx.x * kThreads + threadIdx.x),
                        static_cast<int>(min(gridDim.x, kRaggedBlocks) * kThreads));
    }
  }
}

template <int kHead, typename T>
void Run(const GPUContext& ctx, const Problem<T>& p) {
  const Schedule<kQueries> schedule(p);
  Launch<Attention<T, kHead>>(
      ctx, {std::max(schedule.count(), 1U), kThreads, 1, sizeof(Tiles<T, kHead>)}, p, schedule,
      HasOutputVectors(p));
}

}  // namespace phi::attention::portable
