#pragma once

#include <cstdint>

#include "phi/common/numeric.h"
#include "phi/funcs/reduce/shape.h"

namespace phi::reduce {

// x as [outer, length, inner], of which each (outer, inner) is a line to sum. On the GPU a warp or
// a thread takes a segment of a line. With several segments, their totals are summed in turn.
// A few lines of middling length get a block each instead, and a single long one goes to
// cumsum_long.h.
struct Lines {
  static constexpr int kDepth = 8;  // loads in flight
  static constexpr int64_t kEnoughThreads = 1 << 16;
  static constexpr int64_t kMostBlockThreads = 640;

  // Throws for a bad axis.
  static Lines Of(const DDim& x, const Scalar& axis, bool flatten) {
    const funcs::AxisSet chosen = funcs::CheckedAxis("cumsum", axis, x.size());
    if (flatten) return {1, product(x), 1};
    Lines lines{1, 1, 1};
    int64_t* next = &lines.outer;
    for (int i = 0; i < x.size(); ++i) {
      *(chosen[i] ? &lines.length : next) *= x[i];
      if (chosen[i]) next = &lines.inner;
    }
    return lines;
  }

  // Warps would be too few for the card, and one SM soon has done with a line.
  bool SuitBlocks() const {
    return lanes() > 1 && outer * inner * lanes() < kEnoughThreads &&
           length > int64_t{kDepth} * lanes() && length <= kDepth * kMostBlockThreads;
  }
  // One that would take several launches here.
  bool IsOneLongLine(bool reverse) const {
    return outer * inner == 1 && !reverse && !SuitBlocks() && OfTotals().length > 1 &&
           length <= INT32_MAX;
  }

  int lanes() const { return inner < 8 && length > kDepth ? 32 : 1; }
  int64_t segment_length() const {
    const int64_t batch = int64_t{kDepth} * lanes();
    if (outer * inner * lanes() >= kEnoughThreads || length <= 4 * batch) return length;
    return size() < (1 << 22) ? batch : 4 * batch;
  }
  Lines OfTotals() const {
    return {outer, length == 0 ? 0 : numeric::DivUp(length, segment_length()), inner};
  }
  int64_t size() const { return outer * length * inner; }
  int64_t ScratchElements() const {
    return SuitBlocks() || OfTotals().length <= 1
               ? 0
               : OfTotals().size() + OfTotals().ScratchElements();
  }

  int64_t outer;
  int64_t length;
  int64_t inner;
};

}  // namespace phi::reduce
