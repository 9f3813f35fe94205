// The reduction kernel for long contiguous rows, and so for a whole tensor.
#pragma once

#include <cub/block/block_reduce.cuh>

#include "phi/funcs/reduce_batch.cuh"
#include "phi/primitives/dependent_launch.cuh"

namespace phi::funcs::detail {

// Vectors are counted from the row's start, wherever that lies, so an address changes no bit.
template <typename T, typename Fold, typename Sink>
__global__ __launch_bounds__(kReduceThreads) void ReduceLongRows(const T* x,
                                                                 const LongRowsPlan plan, Fold fold,
                                                                 const Sink sink) {
  using Total = typename Fold::Total;
  using BlockReduce = cub::BlockReduce<Total, kReduceThreads>;
  constexpr int kWidth = VectorBatch<T>::kWidth;
  constexpr int kStride = kReduceThreads * kWidth;
  __shared__ typename BlockReduce::TempStorage storage;

  const auto row_and_piece = plan.pieces.Divmod(blockIdx.x);
  const int64_t begin = int64_t{row_and_piece[1]} * plan.piece_length;
  const int length = static_cast<int>(min(plan.length - begin, int64_t{plan.piece_length}));
  const int whole = length & -kWidth;
  const T* piece = x + row_and_piece[0] * plan.length + begin;
  kps::WaitForPriorKernel();

  Total total = fold.initial;
  const int loose = whole + static_cast<int>(threadIdx.x);
  T loose_value[1] = {};
  if (loose < length) loose_value[0] = piece[loose];
  PHI_NO_UNROLL
  for (int i = threadIdx.x * kWidth; i < whole; i += kVectorsPerBatch * kStride) {
    const int count = min(numeric::DivUp(whole - i, kStride), kVectorsPerBatch);
    VectorBatch<T>(piece + i, kStride, count).FoldInto(&total, fold, begin + i, kStride);
  }
  if (loose < length) total = fold.reducer(total, fold(loose_value, 1, begin + loose, 1));

  total = BlockReduce(storage).Reduce(total, fold.reducer);
  if (threadIdx.x == 0) sink(row_and_piece[0], row_and_piece[1], total);
}

}  // namespace phi::funcs::detail
