// Reductions on the CPU. Totals are joined in a binary tree, so a long sum keeps its accuracy.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

#include "phi/core/cpu_context.h"
#include "phi/funcs/reduce/fold.h"
#include "phi/funcs/reduce/shape.h"

namespace phi::funcs::detail {

// Elements [begin, end) of the output that starts at `base`.
template <typename Source, typename Fold>
typename Fold::Total FoldRange(const Source& x, int64_t base, const AxisWalk& reduced,
                               int64_t begin, int64_t end, Fold& fold) {
  constexpr int kLeaf = 16;
  if (end == begin) return fold.initial;
  if (end - begin > kLeaf) {
    const int64_t middle = begin + (end - begin + kLeaf) / (int64_t{2} * kLeaf) * kLeaf;
    return fold.reducer(FoldRange(x, base, reduced, begin, middle, fold),
                        FoldRange(x, base, reduced, middle, end, fold));
  }
  ElementOf<Source> values[kLeaf] = {};
  for (int64_t i = begin; i < end; ++i) values[i - begin] = x[base + reduced(i).offset];
  return fold(values, static_cast<int>(end - begin), begin, 1);
}

// Out of line, so that each instantiation shows among an object file's symbols.
template <typename Source, typename Fold, typename Writer>
[[gnu::noinline]] void RunReduction(const CPUContext& /*ctx*/, Source x, const ReduceShape& shape,
                                    Fold fold, Writer write) {
  const AxisWalk kept = ReduceShape::WalkOver(shape.kept());
  const AxisWalk reduced = ReduceShape::WalkOver(shape.reduced());
  for (int64_t i = 0; i < shape.output_count(); ++i) {
    write(i, fold.reducer(fold.initial,
                          FoldRange(x, kept(i).offset, reduced, 0, shape.length(), fold)));
  }
}

}  // namespace phi::funcs::detail
