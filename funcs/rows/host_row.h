// The row engine on the CPU.
#pragma once

#include "phi/core/cpu_context.h"
#include "phi/funcs/rows/cursor.h"

namespace phi::funcs {
namespace detail {

// HOSTDEVICE only so that an op's HOSTDEVICE operator may call it in a CUDA file.
class HostRow : public Recomputes {
 public:
  HostRow(int64_t index, int64_t width) : index_(index), width_(width) {}

  HOSTDEVICE int64_t index() const { return index_; }
  HOSTDEVICE static bool is_leader() { return true; }

  template <typename Function>
  HOSTDEVICE void ForEach(Function function) const {
    for (int64_t column = 0; column < width_; ++column) function(ElementCursor<int64_t>{column});
  }

  template <typename Reducer, typename Term>
  HOSTDEVICE auto Reduce(Reducer reducer, const Term& term) const {
    return ReduceRange(reducer, term, 0, width_);
  }

 private:
  // By halves, so that rounding errors grow with the logarithm of the width.
  template <typename Reducer, typename Term>
  HOSTDEVICE static auto ReduceRange(Reducer reducer, const Term& term, int64_t begin, int64_t end)
      -> decltype(reducer.initial()) {
    if (end - begin > 8) {
      const int64_t middle = (begin + end) / 2;
      return reducer(ReduceRange(reducer, term, begin, middle),
                     ReduceRange(reducer, term, middle, end));
    }
    auto total = reducer.initial();
    for (int64_t column = begin; column < end; ++column)
      total = reducer(total, term(ElementCursor<int64_t>{column}));
    return total;
  }

  int64_t index_;
  int64_t width_;
};

}  // namespace detail

template <typename T, typename Op>
void ForEachRow(const CPUContext& /*ctx*/, const RowShape& shape, const Op& op) {
  for (int64_t index = 0; index < shape.rows; ++index) {
    detail::HostRow row(index, shape.width);
    op(row);
  }
}

}  // namespace phi::funcs
