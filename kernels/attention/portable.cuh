// Attention for sm_80 and later, and for float32 everywhere. A block takes one job, and copies the
// next keys and values while it works on the present ones.
#pragma once

#include "kernels/attention/online_softmax.cuh"
#include "kernels/attention/ragged.h"
#include "phi/core/launch.cuh"
#include "phi/primitives/dependent_launch.cuh"

namespace phi::attention::portable {

inline constexpr int kQueries = 64;
inline constexpr int kThreads = kQueries / kWarpQueries * kps::kWarpSize;
inline constexpr unsigned kTidyingBlocks = 1024;
// At most 96 KB in all, which every supported card can give a block.
template <typename T>
inline constexpr int kKeys = 128 / sizeof(T);

template <typename T, int kHead>
struct Tiles {
  kps::SharedTile<T, kQueries, kHead> q;
  kps::SharedTile<T, kKeys<T>, kHead> k[2];
  kps::SharedTile<T, kKeys<T>, kHead> v[2];
};

// scores = q[first_row : first_row + 16, :] . transpose(k)
template <int kColumns, typename Q, typename K>
__device__ void Score(kps::Accumulator<kColumns>& scores, const Q& q, int first_row, const K& k) {
  scores = {};
  if constexpr (sizeof(typename Q::Element) == 2) {
#pragma unroll
    for (int part = 0; part < Q::kColumns / 16; ++part)
      kps::WarpMultiplyTransposedAdd(scores, kps::LoadFragment(q, first_row, 16 * part), k, part);
  } else {
    using Four = AlignedVector<float, 4>;
#pragma unroll 4
    for (int column = 0; column < Q::kColumns; column += 4) {
      const auto four = [&](const auto& tile, int row) {
        return *reinterpret_cast<const Four*>(tile.At(row, column));
      };
      const Four queries[] = {four(q, first_row + scores.Row(0)),
                              four(q, first_row + scores.Row(1))};
#pragma unroll
      for (int i = 0; i < scores.kCount; ++i) {
        const Four key = four(k, scores.FirstColumn() + scores.ColumnStep(i));
#pragma unroll
        for (int j = 0; j < 4; ++j)
          scores[i] = fmaf(queries[scores.HalfOf(i)][j], key[j], scores[i]);
      }
    }
  }
}

// sums += weights . v
template <int kHead, int kColumns, typename V>
__device__ void AddValues(kps::Accumulator<kHead>& sums, const kps::Accumulator<kColumns>& weights,
                          const V& v) {
  using T = typename V::Element;
  if constexpr (sizeof(T) == 2) {
#pragma unroll
    for (int part = 0; part < kColumns / 16; ++part)
      kps::WarpMultiplyAdd(sums, kps::ToFragment<T>(weights, part), v, part);
  } else {
#pragma unroll 1
    for (int owner = 0; owner < 4; ++owner) {  // the lane of the quad that has these keys' weights
#pragma unroll
      for (int w = 0; w < weights.kCount; ++w) {
        if (weights.HalfOf(w) != 0) continue;
        const int lane = kps::LaneId() / 4 * 4 + owner;
        const float pair[] = {kps::WarpBroadcast(weights[w], lane),
                              kps::WarpBroadcast(weights[w + 2], lane)};
#pragma unroll
        for (int i = 0; i < sums.kCount; i += 2) {
          const auto values = *reinterpret_cast<const AlignedVector<float, 2>*>(
              v.At(2 * owner + weights.ColumnStep(w), sums.FirstColumn() + sums.ColumnStep(i)));
          sums[i] = fmaf(pair[sums.HalfOf(i)], values[0], sums[i]);
          sums[i + 1] = fmaf(pair[sums.HalfOf(i)], values[1], sums[i + 1]);
        }
      }
    }
  }
}

template <typename T, int kHead>
__device__ void AttendToJob(const Problem<T>& p, const Job& job, bool has_output_vectors) {
  extern __shared__ __align__(1024) unsigned char shared_bytes[];
  auto& tiles = *reinterpret_cast<Tiles<T, kHead>*>(shared_bytes);
  const int thread = static_cast<int>(threadIdx.x);
  const int first_row = kps::WarpId() * kWarpQueries, first_query = job.first_query + first_row;
  const int steps = KeyTilesFor<kKeys<T>>(p, job, job.first_query, kQueries);
  const int own_steps = KeyTilesFor<kKeys<T>>(p, job, first_query, kWarpQueries);
  const auto begin_copies = [&](int step) {
    const auto rows = [&](const Heads<const T>& heads) {
      return RowsOf(p, heads, job.sequence, job.key_head, job.keys, step * kKeys<T>);
    };
    kps::BeginTileCopy(tiles.k[step % 2], rows(p.k), thread, kThreads);
    kps::BeginTileCopy(tiles.v[step % 2], rows(p.v), thread, kThreads);
  };
  if (steps > 0) {
    kps::BeginTileCopy(tiles.q,
                       RowsOf(p, p.q, job.sequence, job.head, job.queries, job.first_query), thread,
                       kThreads);
    begin_copies(0);
  }

  OnlineSoftmax<kHead> softmax;
  for (int step = 0; step < steps; ++step) {
    kps::FinishTileCopies();
    __syncthreads();
    if (step + 1 < steps) begin_copies(step + 1);
    if (step >= own_steps) continue;
    kps::Accumulator<kKeys<T>> scores;
    Score(scores, tiles.q, first_row, tiles.k[step % 2]);
    if (p.bias.data == nullptr) {
      Scale(p, scores);
    } else {
      ScaleAndGatherBias(p, job, first_query, step * kKeys<T>, scores);
    }
    Mask(p, job, first_query, step * kKeys<T>, scores);
    softmax.Weigh(scores, [&](int part, const auto& weights) {
      for (int i = 0; i < 8; ++i) scores[8 * part + i] = weights[i];
    });
    AddValues(softmax.sums, scores, tiles.v[step % 2]);
  }
  softmax.Store(p, job, first_query, has_output_vectors);
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
template <typename T>
inline constexpr bool kIsNeeded = sizeof(T) == 4;  // hopper.cuh has the others
#else
template <typename T>
inline constexpr bool kIsNeeded = true;
#endif

template <typename T, int kHead>
__global__ __launch_bounds__(kThreads) void Attention(const Problem<T> p,
                                                      const Schedule<kQueries> schedule,
                                                      bool has_output_vectors) {
  kps::WaitForPriorKernel();
  if constexpr (kIsNeeded<T>) {
    if (blockIdx.x < schedule.count())
      AttendToJob<T, kHead>(p, schedule.JobOf(p, blockIdx.x), has_output_vectors);
    if (blockIdx.x < kTidyingBlocks) {
      TidyAroundSequences(p, static_cast<int>(blockIdx.x * kThreads + threadIdx.x),
                          static_cast<int>(min(gridDim.x, kTidyingBlocks) * kThreads));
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
