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
void Softmax(const CPUContext& /*ctx*/, const Columns<T>& columns) {
  for (int64_t i = 0; i < columns.count; ++i) {
    const Column column{{}, {i, columns.length}, columns.step()};
    SoftmaxRows<T>::Run(column, columns.From(i), columns.To(i));
  }
}

template void Softmax(const CPUContext&, const Columns<float>&);
template void Softmax(const CPUContext&, const Columns<double>&);
template void Softmax(const CPUContext&, const Columns<float16>&);
template void Softmax(const CPUContext&, const Columns<bfloat16>&);

}  // namespace phi::softmax
