// The GPU's kinds of row; row_engine.h has their interface.
//
// Internal header: its names are not part of the API.
#pragma once

#include "phi/funcs/rows/hooks.h"
#include "phi/funcs/rows/plan.h"
#include "phi/funcs/rows/vector_cursor.cuh"
#include "phi/primitives/prefetch.cuh"
#include "phi/primitives/reduce_team.cuh"
#include "phi/primitives/vector_split.h"

namespace phi::funcs::detail {

// Whose registers hold a row. A streamed row is held by none, and is read again in each pass.
enum class RowScope : uint8_t { kBlock, kCluster, kStreamed };

// A thread has kDepth vectors of a row. An eager one holds what all rows share, too.
template <typename T, int kItsDepth, bool kItIsAligned, RowScope kItsScope, bool kItIsEager = false>
struct RowTile {
  static constexpr int kWidth = kps::kVectorWidth<T>;
  static constexpr int kDepth = kItsDepth;
  static constexpr bool kIsAligned = kItIsAligned;
  static constexpr RowScope kScope = kItsScope;
  static constexpr bool kIsEager = kItIsEager;
  // 64 leave an SM room for two of the largest blocks. The other tiles would spill too many.
  static constexpr bool kFitsWhenDeep = kScope != RowScope::kBlock && (kIsAligned || kIsEager);
  static constexpr int kMostRegisters = kDepth < kMostDepth || kFitsWhenDeep ? 64 : 128;
  // These need no more, but a Revisit would take more, and with them a block from each SM.
  static constexpr int kRegisters =
      kDepth == 2 && (kIsEager || kScope == RowScope::kCluster) ? 56 : kMostRegisters;
};

// The threads of one block that share a segment of a row. Thread t has vectors t, t + threads, ...
// The first segment also has the elements after the row's last whole vector, one to a thread, which
// spares every vector a check of each element.
template <typename Tile, typename Index>
class Segment {
 public:
  using Cursor = VectorCursor<Tile::kWidth, Tile::kIsAligned, Tile::kDepth, Index>;

  __device__ Segment(Index number, Index width) : Segment(number, Split::FromStart(width)) {}

  __device__ ElementCursor<Index> loose() const { return loose_; }

  __device__ void EmptyIf(bool holds) {
    left_ = holds ? 0 : left_;
    loose_.is_in_row &= !holds;
  }

  template <typename Function>
  __device__ __forceinline__ void ForEachVector(Function function) const {
#pragma unroll
    for (int slot = 0; slot < Tile::kDepth; ++slot) {
      const int ahead = slot * blockDim.x;
      function(Cursor{(first_ + ahead) * Tile::kWidth, left_ - ahead, slot});
    }
  }

  template <typename Function>
  __device__ __forceinline__ void ForEach(Function function) const {
    ForEachVector(function);
    if constexpr (!Tile::kIsAligned) {
      if (loose_.exists()) function(loose_);
    }
  }

  template <typename Reducer, typename Term>
  __device__ __forceinline__ auto Reduce(kps::BlockCollectives& block, Reducer reducer,
                                         const Term& term) const {
    decltype(reducer.initial()) leaves[Tile::kDepth];
    ForEachVector([&](Cursor cursor) { leaves[cursor.slot] = term(cursor); });
    if constexpr (!Tile::kIsAligned) {
      if (loose_.exists()) leaves[0] = reducer(leaves[0], term(loose_));
    }
    return kps::Reduce(kps::AlongX<kMostRowThreads>{block}, leaves, reducer);
  }

 private:
  static_assert(Tile::kWidth <= 8, "The row engine takes types of 2 to 16 bytes");
  using Split = kps::VectorSplit<Tile::kWidth, Index>;

  __device__ Segment(Index number, const Split& split)
      : first_(number * Tile::kDepth * blockDim.x + threadIdx.x),
        left_(min(split.vectors - first_, Index{1 << 30})),
        loose_{split.LooseIndex(threadIdx.x), number == 0 && split.HasLoose(threadIdx.x)} {}

  Index first_;
  int left_;
  ElementCursor<Index> loose_;
};

template <typename Tile, typename Function, typename Index = int>
class Held {
 public:
  using Cursor = typename Segment<Tile, Index>::Cursor;

  __device__ __forceinline__ Held(const Segment<Tile, Index>& segment, const Function& function) {
    segment.ForEachVector([&](Cursor cursor) { vectors_[cursor.slot] = function(cursor); });
    if constexpr (!Tile::kIsAligned) loose_ = function(segment.loose());
  }

  __device__ const auto& operator()(const Cursor& cursor) const { return vectors_[cursor.slot]; }
  __device__ const auto& operator()(const ElementCursor<Index>& /*cursor*/) const { return loose_; }

 private:
  std::invoke_result_t<Function, Cursor> vectors_[Tile::kDepth];
  std::invoke_result_t<Function, ElementCursor<Index>> loose_{};
};

// A warp or a single thread goes through it by elements. It needs no barrier and few registers.
class WarpRow : public Recomputes {
 public:
  __device__ WarpRow(int64_t index, int width, int lanes)
      : index_(index), width_(width), lanes_(lanes) {}

  __device__ int64_t index() const { return index_; }
  __device__ static bool is_leader() { return threadIdx.x == 0; }

  template <typename Function>
  __device__ __forceinline__ void ForEach(Function function) const {
#pragma unroll 1
    for (int column = static_cast<int>(threadIdx.x); column < width_; column += lanes_)
      function(ElementCursor<int>{column});
  }

  template <typename Reducer, typename Term>
  __device__ __forceinline__ auto Reduce(Reducer reducer, const Term& term) const {
    using Value = decltype(reducer.initial());
    Value total = reducer.initial();
    if constexpr (kps::details::kIsMax<Reducer>) {
      ForEach([&](auto cursor) { total = reducer(total, term(cursor)); });
    } else {
      static_assert(std::is_same_v<Reducer, kps::AddFunctor<Value>>);
      double sum = 0;  // so that float32's rounding errors do not grow with a lane's share
      ForEach([&](auto cursor) { sum += term(cursor); });
      total = static_cast<Value>(sum);
    }
#pragma unroll 1
    for (int distance = 1; distance < lanes_; distance *= 2)
      total = reducer(total, backends::gpu::CudaShuffleXorSync(kps::kAllLanes, total, distance));
    return total;
  }

 private:
  int64_t index_;
  int width_;
  int lanes_;
};

// Not inlined, or values that it shares with its caller would stay in the caller's registers.
template <typename Op, typename Argument>
__device__ __noinline__ void RunWarpRow(const Op& op, int64_t index, int width, int lanes,
                                        Argument argument) {
  // It sees the row's earlier stores: those of other warps came before a reduction's barrier.
  __threadfence_block();
  WarpRow row(index, width, lanes);
  op(row, argument);
}

template <typename Tile>
class HeldRow {
 public:
  static constexpr bool kHolds = true;
  static constexpr bool kStoresAlone = Tile::kIsAligned;  // with no shuffle of the whole warp

  __device__ HeldRow(int64_t index, int segment, int width, bool is_leader,
                     kps::BlockCollectives::Storage& storage)
      : segment_(segment, width),
        block_(storage),
        index_(index),
        is_leader_(is_leader),
        has_elements_(width > 0) {}

  __device__ int64_t index() const { return index_; }
  __device__ bool is_leader() const { return is_leader_; }

  // An SM's loads arrive in order, so in a long row the first warps' weights would delay the last
  // warps' values, and with them the reduction.
  __device__ static void LetLoadsLead() {
    if (Tile::kIsEager && blockDim.x >= kMostRowThreads / 2) __syncthreads();
  }

  // It still takes part in reductions, whose barriers it shares with other rows.
  __device__ bool AbandonIf(bool holds) {
    holds &= has_elements_;
    segment_.EmptyIf(holds);
    is_leader_ &= !holds;
    return holds;
  }

  template <typename Op, typename Argument>
  __device__ __forceinline__ void Revisit(int64_t width, const Op& op, Argument argument) const {
    // The count of lanes bears on the bits, so it follows the width alone.
    const int lanes = width / Tile::kWidth > kps::kWarpSize / 2 * kMostDepth ? kps::kWarpSize : 1;
    if (threadIdx.x < lanes) RunWarpRow(op, index_, static_cast<int>(width), lanes, argument);
  }

  template <typename Function>
  __device__ __forceinline__ auto Keep(Function function) const {
    return Held<Tile, Function>(segment_, function);
  }

  template <typename Function>
  __device__ __forceinline__ auto KeepIfRoom(Function function) const {
    // A cluster gains more from the registers, as room for a third block on an SM.
    if constexpr (Tile::kDepth == 2 && Tile::kIsAligned && !Tile::kIsEager &&
                  Tile::kScope == RowScope::kBlock) {
      return Keep(function);
    } else {
      return function;
    }
  }

  template <typename Function>
  __device__ __forceinline__ auto Prefetch(Function function) const {
    if constexpr (Tile::kIsEager) {
      return Keep(function);
    } else {
      return function;
    }
  }

  template <typename Function>
  __device__ __forceinline__ void ForEach(Function function) const {
    segment_.ForEach(function);
  }

  template <typename Reducer, typename Term>
  __device__ __forceinline__ auto Reduce(Reducer reducer, const Term& term) {
    return segment_.Reduce(block_, reducer, term);
  }

 private:
  Segment<Tile, int> segment_;
  kps::BlockCollectives block_;
  int64_t index_;
  bool is_leader_;
  bool has_elements_;
};

// Each block of the cluster holds a segment for each threadIdx.y.
template <typename Tile>
class ClusterRow : public HeldRow<Tile> {
 public:
  static constexpr int kMostSegments =
      Tile::kDepth == kMostDepth && Tile::kRegisters == 64 ? kMostBlockSegments : 1;
  static constexpr int kMostSenders = kMostRowBlocks * kMostSegments;

  struct Storage {
    kps::BlockCollectives::Storage block;
    kps::Team::Storage team;
    kps::TeamInbox<kMostSenders> inbox;
  };

  __device__ static int segment() {
    return kMostSegments == 1 ? kps::Team::rank() : kps::Team::rank() * blockDim.y + threadIdx.y;
  }

  __device__ ClusterRow(int width, Storage& storage)
      : HeldRow<Tile>(kps::Team::id(), segment(), width, segment() == 0 && threadIdx.x == 0,
                      storage.block),
        team_(storage.team),
        storage_(storage) {}

  template <typename Op, typename Argument>
  __device__ __forceinline__ void Revisit(int64_t width, const Op& op, Argument argument) const {
    kps::Team::Sync();
    if (segment() == 0) HeldRow<Tile>::Revisit(width, op, argument);
  }

  template <typename Reducer, typename Term>
  __device__ __forceinline__ auto Reduce(Reducer reducer, const Term& term) {
    const auto of_segment = HeldRow<Tile>::Reduce(reducer, term);
    return kps::Reduce(
        kps::TeamRows<kMostSenders>{team_, storage_.inbox, segment(), segment_count()}, of_segment,
        reducer);
  }

 private:
  __device__ static int segment_count() {
    return kps::Team::size() * (kMostSegments == 1 ? 1 : blockDim.y);
  }

  kps::Team team_;
  Storage& storage_;
};

// A team's blocks take the segments in turn. Each round is one exchange, and adds its segments in
// order, so the bits are the same for any size of team.
template <typename Tile, typename Op>
class StreamedRow : public Recomputes {
 public:
  struct Storage {
    kps::BlockCollectives::Storage block;
    kps::Team::Storage team;
    kps::TeamInbox<> inbox;
  };

  __device__ StreamedRow(const Op& op, int64_t width, int64_t segments, Storage& storage)
      : op_(op),
        block_(storage.block),
        team_(storage.team),
        storage_(storage),
        width_(width),
        segments_(segments) {}

  __device__ static int64_t index() { return kps::Team::id(); }
  __device__ static bool is_leader() { return threadIdx.x == 0 && kps::Team::rank() == 0; }

  template <typename Function>
  __device__ __forceinline__ void ForEach(Function function) const {
    ForEachSegment([&](const auto& segment) { segment.ForEach(function); });
  }

  // Calls use(cursor, load(cursor)), with all of a segment's loads ahead of its first store.
  template <typename Load, typename Use>
  __device__ __forceinline__ void ForEachLoaded(Load load, Use use) const {
    ForEachSegment([&](const auto& segment) {
      const Held<Tile, Load, int64_t> loaded(segment, load);
      segment.ForEach([&](auto cursor) { use(cursor, loaded(cursor)); });
    });
  }

  template <typename Reducer, typename Term>
  __device__ __forceinline__ auto Reduce(Reducer reducer, const Term& term) {
    auto total = reducer.initial();
    const int rank = kps::Team::rank(), blocks = kps::Team::size();
    for (int64_t first = 0; first < segments_; first += blocks) {
      Fetch(first + rank + blocks);
      const auto own = Segment<Tile, int64_t>(first + rank, width_).Reduce(block_, reducer, term);
      const auto* messages = storage_.inbox.Exchange(team_, kps::WarpId() == 0, rank, blocks, own);
#pragma unroll 1
      for (int i = 0; i < blocks && first + i < segments_; ++i)
        total = reducer(total, messages[i].value);
    }
    return total;
  }

 private:
  // The last come first, since the pass before left them in L2.
  template <typename Function>
  __device__ __forceinline__ void ForEachSegment(Function function) const {
    for (int64_t i = segments_ - 1 - kps::Team::rank(); i >= 0; i -= kps::Team::size()) {
      Fetch(i - kps::Team::size());
      function(Segment<Tile, int64_t>(i, width_));
    }
  }

  // Asks L2 for the block's next segment, so that memory is busy while this one is reduced.
  __device__ void Fetch(int64_t segment) const {
    if (threadIdx.x != 0 || segment < 0 || segment >= segments_) return;
    const int64_t most = Tile::kDepth * Tile::kWidth * blockDim.x, first = segment * most;
    const int count = static_cast<int>(min(width_ - first, most));
    Anticipate(op_, index(),
               [&](const auto* row) { kps::PrefetchToL2(row + first, count * sizeof(*row)); });
  }

  const Op& op_;
  kps::BlockCollectives block_;
  kps::Team team_;
  Storage& storage_;
  int64_t width_;
  int64_t segments_;
};

}  // namespace phi::funcs::detail
