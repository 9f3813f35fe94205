// Paged attention for sm_80 and later, and for float32 everywhere. Blocks stay resident. Their
// warps gather the next tile with cp.async while they work on the present one.
#pragma once

#include "kernels/attention/paged/gather.cuh"
#include "kernels/attention/paged/landed_rows.cuh"
#include "kernels/attention/paged/schedule.cuh"
#include "kernels/attention/paged/warp_rows.cuh"
#include "kernels/attention/portable/products.cuh"
#include "phi/primitives/dynamic_shared.cuh"
#include "phi/primitives/wgmma.cuh"

namespace phi::attention::paged::portable {

// The tiles take at most 96 KB, which every supported card can give a block.
template <typename Element, int kItsHead>
struct Plan {
  using T = Element;
  static constexpr int kHead = kItsHead;
  static constexpr bool kCanStageBias = false;
  static constexpr int kRowBytes = kHead * sizeof(T);
  static constexpr int kRows = std::min(64, 32768 / kRowBytes);
  static constexpr int kKeys = std::min(64, 16384 / kRowBytes);
  static constexpr int kWarps = kRows / kWarpQueries;
  static constexpr int kThreads = kWarps * kps::kWarpSize;
  static constexpr int kBlocksPerSm = kRowBytes == 128 ? 3 : 2;
  using KeyTile = kps::SharedTile<T, kKeys, kHead>;

  struct Shared {
    kps::SharedTile<T, kRows, kHead> q;
    KeyTile k[2];
    KeyTile v[2];
    Job job;
  };
};

template <typename P>
__device__ void AttendToJob(const Call<typename P::T>& p, typename P::Shared& shared) {
  constexpr int kWarpKeys = P::kKeys / P::kWarps;
  const Job& job = shared.job;
  const int first_row = kps::WarpId() * kWarpQueries, first_copied = kps::WarpId() * kWarpKeys;
  const bool has_rows = first_row < job.rows;
  HalfMeans<P::kHead> means;
  WarpRows<typename P::T, P::kHead, /*kMayHaveBias=*/true> rows(p, job, first_row, means);
  const int own_copied = first_copied + kps::LaneId() % kWarpKeys;
  CacheSlot next(p, job, job.keys.begin + own_copied);
  if (has_rows && job.keys.begin < job.keys.end)
    BeginQueries(p, job, first_row, shared.q, first_row);

  // The first turn only begins copies.
  int stage = 0;
#pragma unroll 1
  for (int key = job.keys.begin - P::kKeys; key < job.keys.end; key += P::kKeys, stage ^= 1) {
    if (key >= job.keys.begin) {
      kps::FinishTileCopies();
      __syncwarp();
      const LandedRows<typename P::KeyTile, kWarpKeys> landed(job, key, first_copied);
#pragma unroll 1
      for (int i = 0; i < 2 && p.is_e4m3; ++i) landed.Widen((i == 0 ? shared.k : shared.v)[stage]);
      if (!job.seen_by_all.Holds(key, P::kKeys) && p.RowsMayDiffer(job))
        landed.MoveNonFiniteToKeys(shared.v[stage], shared.k[stage]);
      __syncthreads();
    }
    if (key + P::kKeys < job.keys.end) {
#pragma unroll 1
      for (int i = 0; i < 2; ++i)
        next.template Begin<kWarpKeys>(p, job, i == 0 ? p.k : p.v, first_copied,
                                       (i == 0 ? shared.k : shared.v)[stage ^ 1]);
      next = CacheSlot(p, job, key + 2 * P::kKeys + own_copied);
    }
    if (key < job.keys.begin || !has_rows) continue;
    kps::Accumulator<P::kKeys> scores;
    Score(scores, shared.q, first_row, shared.k[stage]);
    if (rows.Prepare(key, key == job.keys.begin, scores)) rows.EndSplit(key);
    rows.WithSoftmax([&](auto& softmax, auto halves) {
      softmax.template NextTile<halves.value>(scores, [&](int part, const auto& weights) {
#pragma unroll
        for (int i = 0; i < 8; ++i) scores[8 * part + i] = weights[i];
      });
    });
    AddValues(rows.output(), scores, shared.v[stage]);
  }
  if (has_rows) rows.Finish();
}

template <typename P>
__global__ __launch_bounds__(P::kThreads, P::kBlocksPerSm) void Attention(
    const __grid_constant__ Call<typename P::T> p) {
  kps::WaitForPriorKernel();
  // Where there is wgmma, hopper.cuh has the 16-bit floats.
  if constexpr (!kps::kHasWgmma || sizeof(typename P::T) == 4) {
    auto& shared = kps::DynamicShared<typename P::Shared>();
    Schedule<P> schedule(p);
    if (kps::WarpId() == 0) {
      schedule.ReadLengths();
      schedule.Start();
    }
    for (bool is_first = true;; is_first = false) {
      if (kps::WarpId() == 0) {
        const Job job = schedule.Next();
        schedule.HandOver(job, is_first);
        if (kps::LaneId() == 0) shared.job = job;
      }
      __syncthreads();
      if (shared.job.rows == 0) return;
      AttendToJob<P>(p, shared);
      __syncthreads();
    }
  }
}

}  // namespace phi::attention::paged::portable
