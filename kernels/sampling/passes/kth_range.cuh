// The passes that close in on a row's k-th token, when too many tokens reach the first bound to
// list them. Each counts a range of tokens into 1024 bins, and keeps the bin of the k-th. One is
// usually enough, and a run of ties takes three.
#pragma once

#include "kernels/sampling/passes/max_pass.cuh"

namespace phi::sampling {

// The tokens whose keys lie in (low, high].
struct KthRange {
  uint64_t low;
  uint64_t high;
  uint32_t above;    // the tokens ahead of the range
  uint32_t through;  // those and its own, or 0 if the row has fewer than k ahead of `low`
};

// Equal steps of value, which spread a row far better than equal steps of key: half of all keys lie
// between -2 and 2. A step is a power of two, so that the edges are exact.
class ValueBins {
 public:
  __device__ static bool Suit(float least, float best) {
    const float range = best - least;
    return range > 0x1p-100F && range < 0x1p100F && fabsf(best) < range * 0x1p11F;
  }

  __device__ ValueBins(float least, float best)
      : log2_step_(ilogbf((best - least) / (TeamHistogram::kBins - 2)) + 1),
        steps_in_one_(ldexpf(1, -log2_step_)),
        first_(StepsOf(least)) {}

  __device__ int Of(float value) const { return StepsOf(value) - first_; }
  // The tokens of this bin and the higher ones have larger keys.
  __device__ uint64_t KeyBelow(int bin) const {
    return Token::LastWithValue(ldexpf(static_cast<float>(first_ + bin), log2_step_)).Key();
  }

 private:
  __device__ int StepsOf(float value) const {
    return __float2int_rd(__fmul_rd(value, steps_in_one_));
  }

  int log2_step_;
  float steps_in_one_;
  int first_;
};

template <typename Values>
class KthFinder {
 public:
  __device__ KthFinder(const RowPasses<Values>& passes, const Maxima& maxima, uint32_t k)
      : passes_(passes), maxima_(maxima), k_(k) {}

  // Among the tokens that reach `least`. It stops once the range can be listed, along with the
  // tokens ahead of it if `lists_those_above`.
  __device__ KthRange Find(float least, bool lists_those_above) const {
    KthRange range{Token{least, passes_.row.values.size()}.Key(), Token{maxima_.best, 0}.Key(), 0,
                   0};
#pragma unroll 1
    for (bool by_value = ValueBins::Suit(least, maxima_.best);; by_value = false) {
      range = Narrow(range, by_value);
      const uint32_t listed = range.through - (lists_those_above ? 0 : range.above);
      if (listed <= kMostListed) return range;
      if (range.high - range.low <= 1) return {range.low, range.high, 0, 0};  // the row changed
    }
  }

 private:
  static constexpr int kDepth = kTileDepth<Values>;

  __device__ KthRange Narrow(const KthRange& range, bool by_value) const {
    const float least = Token::CutAt(range.low).value;
    const ValueBins bins(least, maxima_.best);
    const int shift = max(64 - __clzll(range.high - range.low - 1) - kps::Log2(kBins), 0);

    const TeamHistogram histogram(passes_.storage.histogram);
    // The keys that occur. Ties leave most of a range empty, and these skip that part.
    uint64_t lowest = by_value ? range.low + 1 : UINT64_MAX, highest = by_value ? range.high : 0;
    const Values& values = passes_.row.values;
    const float most = Token::FromKey(range.high).value;
    ForEachTileReaching(least, [&](int tile) {
      if (by_value) {
        values.template WarpForEach<kDepth>(tile, [&](float value, int /*first*/, float) {
          // The minimum matters only if the row changes during the call.
          if (value >= least) histogram.Add(min(static_cast<uint32_t>(bins.Of(value)), kBins - 1U));
        });
        return;
      }
      values.template WarpForEachIndexed<kDepth>(tile, [&](float value, int index) {
        if (!(value >= least && value <= most)) return;
        const uint64_t key = Token{value, index}.Key();
        if (key <= range.low || key > range.high) return;
        histogram.Add(static_cast<int>((key - range.low - 1) >> shift));
        lowest = min(lowest, key);
        highest = max(highest, key);
      });
    });

    TeamRow<Values>& row = passes_.row;
    const typename RowPasses<Values>::Pair own{{row.block.Max(~lowest), row.block.Max(highest)}};
    const auto of_blocks = passes_.Exchange(own, histogram.Send(row.team));
    lowest = ~kps::WarpMax(of_blocks[0]);
    highest = kps::WarpMax(of_blocks[1]);
    const auto crossing = histogram.Find(row.team, k_ - range.above);
    if (crossing.bin < 0) return {range.low, range.high, 0, 0};
    const auto key_below = [&](int bin) {
      return by_value ? bins.KeyBelow(bin) : range.low + (static_cast<uint64_t>(bin) << shift);
    };
    return {max(key_below(crossing.bin), lowest - 1), min(key_below(crossing.bin + 1), highest),
            range.above + crossing.above, range.above + crossing.through};
  }

  template <typename Visit>
  __device__ void ForEachTileReaching(float least, Visit visit) const {
    passes_.row.ForEachOwnSpanBackwards([&](int span, int turn) {
      if (maxima_.OfOwnSpan(turn) >= least) passes_.ForEachTile(span, visit);
    });
  }

  static constexpr int kBins = TeamHistogram::kBins;

  const RowPasses<Values>& passes_;
  const Maxima& maxima_;
  const uint32_t k_;
};

}  // namespace phi::sampling
