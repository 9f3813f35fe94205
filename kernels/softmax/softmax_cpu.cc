#include "kernels/softmax/softmax.h"

namespace phi::softmax {
namespace {

// A row of the engine whose elements lie `stride` apart.
struct Column : funcs::detail::Recomputes {
  using Cursor = funcs::detail::ElementCursor<int64_t>;

  template <typename Function>
  void ForEach(Function function) const {
    row.ForEach([&](Cursor cursor) { function(Cursor{cursor.column * stride}); });
  }
  template <typename Reducer, typename Term>
  auto Reduce(Reducer reducer, const Term& term) const {
    return row.Reduce(reducer, [&](Cursor cursor) { return term(Cursor{cursor.column * stride}); });
  }

  funcs::detail::HostRow row;
  int64_t stride;
};

}  // namespace

template <typename T>
void Softmax(const CPUContext& /*ctx*/, const Columns& columns, const T* x, T* out) {
  for (int64_t i = 0; i < columns.count; ++i) {
    const Column column{{}, {i, columns.length}, columns.stride};
    SoftmaxRows<T>::Run(column, x + columns.Start(i), out + columns.Start(i));
  }
}

template void Softmax(const CPUContext&, const Columns&, const float*, float*);
template void Softmax(const CPUContext&, const Columns&, const double*, double*);
template void Softmax(const CPUContext&, const Columns&, const float16*, float16*);
template void Softmax(const CPUContext&, const Columns&, const bfloat16*, bfloat16*);

}  // namespace phi::softmax
