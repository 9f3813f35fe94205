// The end of a warp's 16 queries: the output is divided by the row's sum, and stored with the
// log-sum-exp.
#pragma once

#include "kernels/attention/common/finite_check.cuh"
#include "kernels/attention/common/online_softmax.cuh"
#include "kernels/attention/common/scores.cuh"

namespace phi::attention {

// Bit h stands for the lane's row in half h of an Accumulator.
using RowSet = uint32_t;
inline constexpr RowSet kBothRows = 3;

struct Divide {
  __device__ float operator()(float sum, float inverse) const { return sum * inverse; }
};

// A result is finish(its sum, 1 / the total of the weights). Returns those of `rows` in which this
// lane's results are not all finite.
template <typename T, int kHead, typename Finish = Divide>
__device__ RowSet Epilogue(const Problem<T>& p, const Job& job, int first_query,
                           const OnlineSoftmax<T, kHead>& softmax, bool has_vectors,
                           RowSet rows = kBothRows, Finish finish = {}) {
  const auto& output = softmax.output;
  RowSet non_finite = 0;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int query = first_query + output.Row(half);
    const bool exists = query < job.queries.length;
    const bool is_stored = exists && (rows >> half & 1) != 0;
    const auto [maximum, total] = softmax.StatsOf(half);
    if (exists && p.lse != nullptr && output.FirstColumn() == 0)
      p.LseRow(job.sequence, job.head)[query] = (maximum + __log2f(total)) * kps::kLn2;
    const float inverse = total == 0 ? 0 : __fdividef(1, total);
    T* row = p.out.At(job.sequence, job.queries.begin + query, job.head);
    FiniteCheck<T> check;
#pragma unroll
    for (int column = 0; column < kHead; column += 32) {
      AlignedVector<float, 8> values = QuadShare(output, half, column);
#pragma unroll
      for (float& value : values.val) value = finish(value, inverse);
      const AlignedVector<T, 8> results = kps::ConvertVector<T>(values);
      check.Add(results);
      StoreFromQuad(row + column, results, is_stored ? p.head_size - column : 0, has_vectors);
    }
    if (is_stored && !check.AreAllFinite()) non_finite |= 1 << half;
  }
  return non_finite;
}

}  // namespace phi::attention
