// The row engine runs an op that makes several passes over each row of a matrix, such as a norm.
// The op is written once, as op(row), and the engine supplies the kind of `row` that suits the
// device and the width. This file has the CPU's, and row_engine.cuh the GPU's.
//
// A row is cut into vectors, and a pass calls a function with each vector's `spot`. All the callers
// that share a row must make the same passes.
//
//   row.ForEach(f)              Calls f(spot).
//   row.Reduce(reducer, f)      Reduces f(spot), in an order that depends on the width alone.
//   row.Keep(f)                 Returns a function that gives f(spot). A row that kHolds its values
//                               calls f once, now. Any other calls it again in each pass, so f
//                               captures by value.
//   row.Prefetch(f)             The same for what all rows share, which is held only where there
//                               are registers for it beside the row's own loads.
//   row.KeepIfRoom(f)           The same, held only if all of f's loads can be in flight at once.
//   row.LetLoadsLead()          Puts the loads begun so far ahead of any that a Prefetch begins.
//   row.AbandonIf(holds)        If the row kHolds: makes it store no more, and says if it did so.
//   row.Revisit(width, op, a)   Calls op(row, a) for an abandoned row, slowly, holding nothing.
//   row.index()                 Which row it is.
//   row.is_leader()             Whether this caller is the one to write the row's statistics.
//
//   spot.Load(data, is_there)   Starts to load this vector of a row. Widen(loaded) has the values,
//                               which are zeros past the row's end, or unless is_there.
//   spot.LoadShared(...)        The same, for memory that other rows load too.
//   spot.Store(data, values)
//   spot.StorePassing(...)      The same, but these are the first to leave L2.
//   spot.exists(), spot.kWidth  Whether the vector is in the row, and its length.
#pragma once

#include <cstdint>

#include "phi/common/array.h"
#include "phi/common/numeric.h"
#include "phi/core/cpu_context.h"
#include "phi/primitives/vector_convert.h"

namespace phi::funcs {

struct RowShape {
  int64_t rows;
  int64_t width;
};

template <typename T, size_t N>
HOSTDEVICE AlignedVector<numeric::Wide<T>, N> Widen(const Array<T, N>& loaded) {
  AlignedVector<numeric::Wide<T>, N> values;
  for (size_t i = 0; i < N; ++i) values[i] = loaded[i];
  return values;
}

template <template <typename, int> class Loaded, typename T, int N>
HOSTDEVICE AlignedVector<numeric::Wide<T>, N> Widen(const Loaded<T, N>& loaded) {
  return kps::ConvertVector<numeric::Wide<T>>(phi::detail::BitCast<AlignedVector<T, N>>(loaded));
}

namespace detail {

// A vector of one element: each of the CPU's, and those after the GPU's last whole vector.
template <typename Index>
struct ElementSpot {
  static constexpr int kWidth = 1;

  HOSTDEVICE bool exists() const { return is_in_row; }

  template <typename T>
  HOSTDEVICE Array<T, 1> Load(const T* data, bool is_there = true) const {
    return {{is_there && exists() ? data[column] : T{}}};
  }
  template <typename T>
  HOSTDEVICE Array<T, 1> LoadShared(const T* data, bool is_there = true) const {
    return Load(data, is_there);
  }
  template <typename T>
  HOSTDEVICE void Store(T* data, const AlignedVector<T, 1>& values) const {
    if (exists()) data[column] = values[0];
  }
  template <typename T>
  HOSTDEVICE void StorePassing(T* data, const AlignedVector<T, 1>& values) const {
    Store(data, values);
  }

  Index column;
  bool is_in_row = true;
};

// For a row that holds nothing.
struct Recomputes {
  static constexpr bool kHolds = false;

  HOSTDEVICE static void LetLoadsLead() {}

  template <typename Function>
  HOSTDEVICE static Function Keep(Function function) {
    return function;
  }
  template <typename Function>
  HOSTDEVICE static Function KeepIfRoom(Function function) {
    return function;
  }
  template <typename Function>
  HOSTDEVICE static Function Prefetch(Function function) {
    return function;
  }
};

class HostRow : public Recomputes {
 public:
  HostRow(int64_t index, int64_t width) : index_(index), width_(width) {}

  int64_t index() const { return index_; }
  static bool is_leader() { return true; }

  template <typename Function>
  void ForEach(Function function) const {
    for (int64_t column = 0; column < width_; ++column) function(ElementSpot<int64_t>{column});
  }

  template <typename Reducer, typename Term>
  auto Reduce(Reducer reducer, const Term& term) const {
    return ReduceRange(reducer, term, 0, width_);
  }

 private:
  // By halves, so that rounding errors grow with the logarithm of the width.
  template <typename Reducer, typename Term>
  static auto ReduceRange(Reducer reducer, const Term& term, int64_t begin, int64_t end)
      -> decltype(reducer.initial()) {
    if (end - begin > 8) {
      const int64_t middle = (begin + end) / 2;
      return reducer(ReduceRange(reducer, term, begin, middle),
                     ReduceRange(reducer, term, middle, end));
    }
    auto total = reducer.initial();
    for (int64_t column = begin; column < end; ++column)
      total = reducer(total, term(ElementSpot<int64_t>{column}));
    return total;
  }

  int64_t index_;
  int64_t width_;
};

}  // namespace detail

// Calls op(row) for each row. On the GPU, T sets the vectors' width, and the op also has:
//
//   IsAlignedTo(n)              Whether all that it loads and stores is aligned to n elements.
//   Anticipate(index, fetch)    Calls fetch(data) with the rows of memory that row `index` loads.
//   AnticipateShared(fetch)     The same for what all rows load.
//   kBusyDepth                  The vectors per thread that suit a large batch, from 1 to 4.
//   kSharesLittle               Whether what all rows share is at most two vectors to a spot.
//   General()                   The op in the form that is compiled for rare widths.
template <typename T, typename Op>
void ForEachRow(const CPUContext& /*ctx*/, const RowShape& shape, const Op& op) {
  for (int64_t index = 0; index < shape.rows; ++index) {
    detail::HostRow row(index, shape.width);
    op(row);
  }
}

}  // namespace phi::funcs
