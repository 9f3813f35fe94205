// linear for sm_80 and later, for float32, and for tensors that TMA cannot read. A block takes one
// tile. All its warps fill a ring of stages with cp.async, and as many as have rows multiply.
#pragma once

#include "kernels/linear/epilogue.cuh"
#include "kernels/linear/float_products.cuh"
#include "kernels/linear/tile_order.h"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/dynamic_shared.cuh"
#include "phi/primitives/prefetch.cuh"
#include "phi/primitives/vector_access.h"

namespace phi::linear::portable {

struct TileShape {
  int rows;  // of weights
  int tokens;
  int row_bytes;  // in a stage
  int stages;
  int warp_rows;
  int warp_tokens;
};
// Each takes at most 96 KB, which every supported card can give a block.
inline constexpr TileShape kShapes[] = {
    {/*rows=*/32, /*tokens=*/16, /*row_bytes=*/512, /*stages=*/4, /*warp_rows=*/16,
     /*warp_tokens=*/16},
    {64, 64, 128, 6, 16, 32},
    {128, 128, 128, 3, 64, 32},
};

template <typename Element, int kShape>
struct Plan {
  using T = Element;
  static constexpr int kRows = kShapes[kShape].rows;
  static constexpr int kTokens = kShapes[kShape].tokens;
  static constexpr int kDepth = kShapes[kShape].row_bytes / sizeof(T);
  static constexpr int kStages = kShapes[kShape].stages;
  static constexpr int kWarpTokens = kShapes[kShape].warp_tokens;
  static constexpr int kFragments = kShapes[kShape].warp_rows / 16;  // of a warp
  static constexpr int kTokenWarps = kTokens / kWarpTokens;
  static constexpr int kMultiplyingWarps = kRows / 16 / kFragments * kTokenWarps;
  static constexpr int kThreads = 256;

  // A fragment takes 8 rows from each half of the weights, which for gated ones are the gates and
  // the ups.
  using Half = kps::SharedTile<T, kRows / 2, kDepth>;
  using Tokens = kps::SharedTile<T, kTokens, kDepth>;
  struct Stage {
    Half halves[2];
    Tokens tokens;
  };
};

// A thread's share of one operand's tiles. Its addresses are worked out once, since doing that for
// each stage would take more instructions than the products do.
template <typename Tile, int kThreads>
class Operand {
 public:
  using T = typename Tile::Element;

  __device__ explicit Operand(const kps::TileSource<T>& source)
      : source_(source), own_(source.data + Row() * source.row_stride + Column()) {}

  __device__ bool HasVectors() const { return source_.IsInPiecesOf(kps::kVectorBytes); }

  __device__ void BeginVectors(Tile& tile, int k) const {
    auto* to = reinterpret_cast<unsigned char*>(tile.At(Row(), Column()));
    const int rows = k + Column() < source_.columns ? source_.rows - Row() : 0;
#pragma unroll
    for (int row = 0; row < Tile::kRows; row += kRowsAtOnce) {
      kps::BeginVectorCopy(to + row * Tile::kPanelWidthBytes, own_ + row * source_.row_stride + k,
                           row < rows);
    }
  }

  // Rows that are not whole vectors go through registers, since cp.async would take an element or
  // two at a time. Nothing waits for the loads until Store.
  struct Loaded {
    kps::UnalignedVector<T>
        vectors[Tile::kRows * (Tile::kColumns / kps::kVectorWidth<T>) / kThreads];
  };

  __device__ Loaded Load(int k) const {
    constexpr int kAhead = 4 * Tile::kColumns;
    const int left = source_.columns - k - Column();
    Loaded loaded;
#pragma unroll
    for (int i = 0; i < Tile::kRows / kRowsAtOnce; ++i) {
      loaded.vectors[i] = kps::UnalignedVector<T>(own_);
      if (left >= kWidth && HasRow(i)) loaded.vectors[i].Load(From(i, k));
      kps::PrefetchLineToL2If(left > kAhead && HasRow(i), From(i, k) + kAhead);
    }
    return loaded;
  }

  __device__ void Store(const Loaded& loaded, Tile& tile, int k) const {
    const auto to = [&](int i) { return tile.At(Row() + i * kRowsAtOnce, Column()); };
#pragma unroll
    for (int i = 0; i < Tile::kRows / kRowsAtOnce; ++i)
      *reinterpret_cast<AlignedVector<T, kWidth>*>(to(i)) = loaded.vectors[i].Unpack();
    // The elements after a row's last whole vector.
    const int left = source_.columns - k - Column();
    if (left >= kWidth || left <= 0) return;
#pragma unroll 1
    for (int i = 0; i < Tile::kRows / kRowsAtOnce && HasRow(i); ++i) {
      using Vector = kps::PackedVector<T, kWidth>;
      *reinterpret_cast<Vector*>(to(i)) =
          Vector::Of([&](int j) { return j < left ? From(i, k)[j] : T{}; });
    }
  }

 private:
  static constexpr int kWidth = kps::kVectorWidth<T>;
  static constexpr int kRowVectors = Tile::kColumns / kps::kVectorWidth<T>;
  static constexpr int kRowsAtOnce = kThreads / kRowVectors;
  static_assert(kRowsAtOnce % 8 == 0 && Tile::kRows % kRowsAtOnce == 0);

  __device__ bool HasRow(int i) const { return Row() + i * kRowsAtOnce < source_.rows; }
  __device__ const T* From(int i, int k) const {
    return own_ + i * kRowsAtOnce * source_.row_stride + k;
  }
  __device__ static int Row() { return static_cast<int>(threadIdx.x / kRowVectors); }
  __device__ static int Column() {
    return static_cast<int>(threadIdx.x % kRowVectors * kps::kVectorWidth<T>);
  }

  kps::TileSource<T> source_;
  const T* own_;
};

template <typename P>
class WarpSums {
 public:
  __device__ WarpSums()
      : first_row(kps::WarpId() / P::kTokenWarps * P::kFragments * 8),
        first_token(kps::WarpId() % P::kTokenWarps * P::kWarpTokens) {}

  __device__ void Add(const typename P::Stage& stage) {
    if constexpr (sizeof(T) == 2) {
#pragma unroll
      for (int k = 0; k < P::kDepth; k += 16) AddOnTensorCores(stage, k);
    } else {
#pragma unroll 4
      for (int k = 0; k < P::kDepth; k += 4) AddInFloat32(stage, k);
    }
  }

  int first_row;  // in each half
  int first_token;
  kps::Accumulator<P::kWarpTokens> sums[P::kFragments]{};

 private:
  using T = typename P::T;
  using Sums = kps::Accumulator<P::kWarpTokens>;

  __device__ void AddOnTensorCores(const typename P::Stage& stage, int k) {
    kps::Fragment tokens[P::kWarpTokens / 16];
#pragma unroll
    for (int j = 0; j < P::kWarpTokens / 16; ++j)
      tokens[j] = kps::LoadFragment(stage.tokens, first_token + 16 * j, k);
    // A lane names one row of the fragment, so the lanes of its lower rows name the second half's.
    const int half = kps::LaneId() / 8 % 2;
#pragma unroll
    for (int i = 0; i < P::kFragments; ++i) {
      const kps::Fragment weights =
          kps::LoadFragment(stage.halves[half], first_row + 8 * (i - half), k);
#pragma unroll
      for (int j = 0; j < P::kWarpTokens / 16; ++j) {
        kps::details::Mma16x8<T>(&sums[i][8 * j], weights, tokens[j][0], tokens[j][2]);
        kps::details::Mma16x8<T>(&sums[i][8 * j + 4], weights, tokens[j][1], tokens[j][3]);
      }
    }
  }

  __device__ void AddInFloat32(const typename P::Stage& stage, int k) {
#pragma unroll
    for (int i = 0; i < P::kFragments; ++i) {
      const int row = first_row + 8 * i + Sums::Row(0);
      AddFourProducts(sums[i], stage.halves[0].At(row, k), stage.halves[1].At(row, k), stage.tokens,
                      first_token, k);
    }
  }
};

template <typename P>
__global__ __launch_bounds__(P::kThreads,
                             2) void Linear(const __grid_constant__ Problem<typename P::T> p,
                                            TileOrder order) {
  using T = typename P::T;
  auto& stages = kps::DynamicShared<typename P::Stage[P::kStages]>();
  const bool is_gated = IsGated(p.activation);
  const TileIndex index = order[blockIdx.x];
  const int first_token = index.of_tokens * P::kTokens;
  const int upper = index.of_outputs * (is_gated ? P::kRows / 2 : P::kRows);
  const int lower = is_gated ? upper : upper + P::kRows / 2;

  const auto rows_of = [&](const T* data, int64_t stride, int64_t first_row, int rows) {
    return kps::TileSource<T>{data + first_row * stride, stride, rows, p.depth};
  };
  using Weights = Operand<typename P::Half, P::kThreads>;
  const Weights uppers(rows_of(p.weight, p.weight_stride, upper, p.outputs - upper));
  const Weights lowers(
      rows_of(p.weight, p.weight_stride, is_gated ? p.outputs + lower : lower, p.outputs - lower));
  const Operand<typename P::Tokens, P::kThreads> tokens(
      rows_of(p.x, p.x_stride, first_token, p.tokens - first_token));
  const bool has_vectors = uppers.HasVectors() && tokens.HasVectors();
  const auto begin_stage = [&](int step) {
    typename P::Stage& stage = stages[static_cast<unsigned>(step) % P::kStages];
    const int k = step * P::kDepth;
    if (k < p.depth) {
      uppers.BeginVectors(stage.halves[0], k);
      lowers.BeginVectors(stage.halves[1], k);
      tokens.BeginVectors(stage.tokens, k);
    }
    kps::CommitTileCopies();
  };

  WarpSums<P> warp;
  const bool multiplies = kps::WarpId() < P::kMultiplyingWarps;
  kps::WaitForPriorKernel();
#pragma unroll 1
  for (int step = -1; !has_vectors && step * P::kDepth < p.depth; ++step) {
    const auto multiply = [&] {
      if (step >= 0 && multiplies) warp.Add(stages[step & 1]);
    };
    typename P::Stage& next = stages[~step & 1];
    const int k = (step + 1) * P::kDepth;
    // The largest tile has no registers to hold the next stage meanwhile.
    constexpr bool kOverlaps = P::kFragments == 1;
    if (!kOverlaps) multiply();
    const auto upper_rows = uppers.Load(k), lower_rows = lowers.Load(k);
    const auto token_rows = tokens.Load(k);
    if (kOverlaps) multiply();
    uppers.Store(upper_rows, next.halves[0], k);
    lowers.Store(lower_rows, next.halves[1], k);
    tokens.Store(token_rows, next.tokens, k);
    __syncthreads();
  }
  // The first turns only begin copies.
#pragma unroll 1
  for (int step = 1 - P::kStages; has_vectors && step * P::kDepth < p.depth; ++step) {
    if (step >= 0) {
      kps::FinishCommittedCopies<P::kStages - 2>();
      __syncthreads();
    }
    begin_stage(step + P::kStages - 1);
    if (step >= 0 && multiplies) warp.Add(stages[static_cast<unsigned>(step) % P::kStages]);
  }

  if (!multiplies) return;
#pragma unroll
  for (int i = 0; i < P::kFragments; ++i) {
    const int row = warp.first_row + 8 * i;
    const Epilogue<T, P::kWarpTokens> epilogue(p, {first_token, p.tokens, upper, upper, p.outputs},
                                               first_token + warp.first_token, upper + row,
                                               lower + row);
    epilogue.Activate(warp.sums[i]);
    epilogue.AddResiduals(warp.sums[i]);
    epilogue.Store(warp.sums[i]);
  }
}

}  // namespace phi::linear::portable
