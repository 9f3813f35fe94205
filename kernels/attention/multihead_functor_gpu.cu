// Paddle's unfused attention. Its callers read the probabilities, so they have to reach memory.
#include <cfloat>

#include "kernels/attention/attention.h"
#include "phi/core/argument_checks.h"
#include "phi/core/launch.cuh"
#include "phi/funcs/bert_functors.h"
#include "phi/funcs/matrix_product.h"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/warp.cuh"

namespace phi::funcs::detail {
namespace {

constexpr int kRowsPerBlock = 8;

// A warp for each row of scores. The bias is added in float32.
template <typename T>
__global__ void SoftmaxWithBias(const UnfusedAttention call) {
  kps::WaitForPriorKernel();
  const int length = call.seq_len;
  const int64_t per_sequence = int64_t{call.head_num} * length;
  const int64_t row = int64_t{blockIdx.x} * kRowsPerBlock + kps::WarpId();
  if (row >= call.batch * per_sequence) return;
  T* scores = static_cast<T*>(call.scores) + row * length;
  const int64_t bias_row = call.bias_is_mask ? row / per_sequence * length + row % length : row;
  const T* biases = static_cast<const T*>(call.bias) + bias_row * length;
  const auto for_each = [&](auto function) {
    for (int key = kps::LaneId(); key < length; key += kps::kWarpSize) {
      const float bias = biases[key];
      function(key,
               static_cast<float>(scores[key]) + (call.bias_is_mask ? -10000 * (1 - bias) : bias));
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
  Launch<SoftmaxWithBias<T>>(
      ctx, {numeric::DivUp(matrices * length, kRowsPerBlock), kRowsPerBlock * kps::kWarpSize},
      call);
  multiply({call.dtype,
            length,
            call.head_size,
            length,
            {call.scores, false, length * length},
            {q + 2 * matrices * head, false, head},
            q},
           1);
}

}  // namespace

void AttendUnfused(const GPUContext& ctx, const UnfusedAttention& call) {
  const ArgumentChecks check("MultiheadGPUComputeFunctor");
  check.Dtype("T", call.dtype, kDataTypes<PHI_ATTENTION_TYPES>);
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
