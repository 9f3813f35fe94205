// Paddle's unfused attention. Its callers read the probabilities, so they have to reach memory.
#include <cfloat>
#include <cmath>

#include "phi/core/argument_checks.h"
#include "phi/core/launch.cuh"
#include "phi/funcs/bert_functors.h"
#include "phi/funcs/matrix_product.h"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/warp.cuh"

namespace phi::funcs::detail {
namespace {

constexpr int kRowsPerBlock = 8;

__device__ bool HidesKey(float bias) { return bias == -INFINITY; }

// A warp's row of the scores, and of the result.
template <typename T>
struct QueryRow {
  __device__ explicit QueryRow(const UnfusedAttention& call)
      : index(int64_t{blockIdx.x} * kRowsPerBlock + kps::WarpId()),
        scores(static_cast<T*>(call.scores) + index * call.seq_len),
        is_mask(call.bias_is_mask) {
    const int length = call.seq_len;
    const int64_t per_sequence = int64_t{call.head_num} * length;
    exists = index < call.batch * per_sequence;
    const int64_t bias_row = is_mask ? index / per_sequence * length + index % length : index;
    biases = static_cast<const T*>(call.bias) + bias_row * length;
  }

  __device__ float Bias(int key) const {
    const float bias = biases[key];
    return is_mask ? -10000 * (1 - bias) : bias;
  }

  int64_t index;
  T* scores;
  const T* biases;
  bool is_mask;
  bool exists;
};

// The bias is added in float32.
template <typename T>
__global__ void SoftmaxWithBias(const UnfusedAttention call) {
  kps::WaitForPriorKernel();
  const QueryRow<T> row(call);
  if (!row.exists) return;
  T* scores = row.scores;
  const auto for_each = [&](auto function) {
    for (int key = kps::LaneId(); key < call.seq_len; key += kps::kWarpSize) {
      const float bias = row.Bias(key);
      function(key, HidesKey(bias) ? bias : static_cast<float>(scores[key]) + bias);
    }
  };

  float largest = -FLT_MAX, total = 0;  // finite, so that -inf has weight 0
  for_each([&](int /*key*/, float score) { largest = fmaxf(largest, score); });
  largest = kps::WarpMax(largest);
  for_each([&](int /*key*/, float score) { total += expf(score - largest); });
  total = kps::WarpReduce(total, kps::AddFunctor<float>());
  const float inverse = total == 0 ? 0 : 1 / total;
  for_each(
      [&](int key, float score) { scores[key] = static_cast<T>(expf(score - largest) * inverse); });
}

// The product with V that leaves out hidden keys, where cuBLASLt multiplies their NaNs by 0. It
// mends what that left not finite, or with a beta, which needs the old Q, does all the work.
template <typename T>
__global__ void AddVisibleValues(const UnfusedAttention call) {
  kps::WaitForPriorKernel();
  const QueryRow<T> row(call);
  if (!row.exists) return;
  const int64_t head = int64_t{call.seq_len} * call.head_size;
  T* out = static_cast<T*>(call.qkv) + row.index * call.head_size;
  const T* v = static_cast<T*>(call.qkv) +
               (2 * int64_t{call.batch} * call.head_num + row.index / call.seq_len) * head;
  for (int column = kps::LaneId(); column < call.head_size; column += kps::kWarpSize) {
    const float old = out[column];
    if (call.beta == 0 && isfinite(old)) continue;
    float sum = call.beta == 0 ? 0 : call.beta * old;
    for (int key = 0; key < call.seq_len; ++key) {
      if (HidesKey(row.Bias(key))) continue;
      sum = fmaf(row.scores[key], v[int64_t{key} * call.head_size + column], sum);
    }
    out[column] = static_cast<T>(sum);
  }
}

template <typename T>
void RunAs(const GPUContext& ctx, const UnfusedAttention& call) {
  const int64_t matrices = int64_t{call.batch} * call.head_num, length = call.seq_len;
  const int64_t head = length * call.head_size;
  T* q = static_cast<T*>(call.qkv);
  const auto multiply = [&](MatrixProduct product, float alpha) {
    product.batch = matrices;
    product.alpha = alpha;
    product.beta = call.beta;
    Multiply(ctx, product);
  };
  multiply({call.dtype,
            length,
            length,
            call.head_size,
            {q, false, head},
            {q + matrices * head, true, head},
            call.scores},
           call.alpha);
  const LaunchShape by_rows{numeric::DivUp(matrices * length, kRowsPerBlock),
                            kRowsPerBlock * kps::kWarpSize};
  Launch<SoftmaxWithBias<T>>(ctx, by_rows, call);
  if (call.beta == 0) {
    multiply({call.dtype,
              length,
              call.head_size,
              length,
              {call.scores, false, length * length},
              {q + 2 * matrices * head, false, head},
              q},
             1);
  }
  Launch<AddVisibleValues<T>>(ctx, by_rows, call);
}

}  // namespace

void AttendUnfused(const GPUContext& ctx, const UnfusedAttention& call) {
  const ArgumentChecks check("MultiheadGPUComputeFunctor");
  check.Dtype("T", call.dtype, kDataTypes<float, float16, bfloat16>);
  check.That(call.batch >= 0 && call.seq_len >= 0 && call.head_num > 0 && call.head_size > 0,
             "batch and seq_len must not be negative, and head_num and head_size must be positive, "
             "but they are %d, %d, %d and %d",
             call.batch, call.seq_len, call.head_num, call.head_size);
  if (call.batch == 0 || call.seq_len == 0) return;
  check.That(call.scores != nullptr && call.bias != nullptr && call.qkv != nullptr,
             "no pointer may be null, but one is");
  if (call.dtype == DataType::FLOAT32) return RunAs<float>(ctx, call);
  call.dtype == DataType::FLOAT16 ? RunAs<float16>(ctx, call) : RunAs<bfloat16>(ctx, call);
}

}  // namespace phi::funcs::detail
