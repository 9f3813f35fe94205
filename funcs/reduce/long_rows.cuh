// The reduction kernel for long contiguous rows, and so for a whole tensor.
//
// Internal header: its names are not part of the API.
#pragma once

#include "phi/funcs/reduce/batch.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/reduce.cuh"
#include "phi/primitives/vector_split.h"

namespace phi::funcs::detail {

// Vectors are counted from the row's start, wherever that lies, so an address changes no bit.
template <typename T, typename Fold, typename Sink>
__global__ __launch_bounds__(kReduceThreads) void ReduceLongRows(const T* x,
                                                                 const LongRowsPlan plan, Fold fold,
                                                                 const Sink sink) {
  using Total = typename Fold::Total;
  constexpr int kWidth = VectorBatch<T>::kWidth;
  constexpr int kStride = kReduceThreads * kWidth;

  const auto row_and_piece = plan.pieces.Divmod(blockIdx.x);
  const int64_t begin = int64_t{row_and_piece[1]} * plan.piece_length;
  const int length = static_cast<int>(min(plan.length - begin, int64_t{plan.piece_length}));
  const auto split = kps::VectorSplit<kWidth>::FromStart(length);
  const int whole = split.vectors * kWidth;
  const T* piece = x + row_and_piece[0] * plan.row_stride + begin;
  if (blockIdx.x < plan.early_blocks && threadIdx.x == 0)
    kps::PrefetchToL2(piece, min(length * static_cast<int>(sizeof(T)), plan.early_bytes));
  kps::WaitForPriorKernel();

  Total total = fold.initial;
  const int loose = split.LooseIndex(threadIdx.x);
  T loose_value[1] = {};
  if (loose < length) loose_value[0] = piece[loose];
  PHI_NO_UNROLL
  for (int i = threadIdx.x * kWidth; i < whole; i += kVectorsPerBatch * kStride) {
    const int count = min(numeric::DivUp(whole - i, kStride), kVectorsPerBatch);
    VectorBatch<T>(piece + i, kStride, count).FoldInto(&total, fold, begin + i, kStride);
  }
  if (loose < length) total = fold.reducer(total, fold(loose_value, 1, begin + loose, 1));

  total = kps::Reduce(kps::ToFirstThread<kReduceThreads>(), total, fold.reducer);
  if (threadIdx.x == 0) sink(row_and_piece[0], row_and_piece[1], total);
}

}  // namespace phi::funcs::detail
