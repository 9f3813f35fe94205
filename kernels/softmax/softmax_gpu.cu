#include "kernels/softmax/softmax.h"
#include "kernels/softmax/softmax_columns.cuh"
#include "kernels/softmax/softmax_staged.cuh"
#include "phi/funcs/for_range.h"

namespace phi::softmax {
namespace {

// A whole column of up to kMost elements, in one thread's registers.
template <int kMost>
struct ShortColumn {
  struct Cursor : funcs::detail::ElementCursor<int64_t> {
    int slot;
  };

  template <typename Function>
  __device__ void ForEach(Function function) const {
#pragma unroll
    for (int i = 0; i < kMost; ++i) function(Cursor{{i * step, i < length}, i});
  }

  template <typename Function>
  __device__ auto Keep(Function function) const {
    Array<decltype(function(Cursor{})), kMost> kept;
    ForEach([&](Cursor cursor) { kept[cursor.slot] = function(cursor); });
    return [kept](Cursor cursor) { return kept[cursor.slot]; };
  }

  template <typename Reducer, typename Term>
  __device__ auto Reduce(Reducer reducer, const Term& term) const {
    auto total = reducer.initial();
    ForEach([&](Cursor cursor) { total = reducer(total, term(cursor)); });
    return total;
  }

  int length;
  int64_t step;
};

template <typename T, int kMost>
struct SoftmaxShort {
  __device__ void operator()(size_t i) const {
    const ShortColumn<kMost> column{static_cast<int>(columns.length), columns.step()};
    SoftmaxRows<T>::Run(column, columns.From(i), columns.To(i));
  }

  Columns<T> columns;
};

}  // namespace

template <typename T>
void Softmax(const GPUContext& ctx, const Columns<T>& columns) {
  const bool has_vectors = columns.step() == 1 && columns.length % kps::kVectorWidth<T> == 0;
  if (!has_vectors && columns.length <= tuning::kShortColumn) {
    const funcs::ForRange each(ctx, columns.count);
    if (columns.length <= tuning::kShortColumn / 4)
      return each(SoftmaxShort<T, tuning::kShortColumn / 4>{columns});
    if (columns.length <= tuning::kShortColumn / 2)
      return each(SoftmaxShort<T, tuning::kShortColumn / 2>{columns});
    return each(SoftmaxShort<T, tuning::kShortColumn>{columns});
  }
  if (columns.step() > 1) return LaunchColumns(ctx, columns);

  const SoftmaxRows<T> rows{columns.x, columns.out, columns.length};
  if constexpr (sizeof(T) <= sizeof(float)) {
    if (LaunchStaged(ctx, columns.count, rows)) return;
  }
  funcs::ForEachRow<T>(ctx, {columns.count, columns.length}, rows);
}

template void Softmax(const GPUContext&, const Columns<float>&);
template void Softmax(const GPUContext&, const Columns<double>&);
template void Softmax(const GPUContext&, const Columns<float16>&);
template void Softmax(const GPUContext&, const Columns<bfloat16>&);

}  // namespace phi::softmax
