#include <cuda_fp16.h>

#include <cmath>

#include "phi/compat/fluid_bert_functors.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

constexpr int kBatch = 2, kHeads = 3, kSize = 8;
constexpr double kAlpha = 0.25;

class MultiheadFunctor : public OnGpu {
 protected:
  // run(scores, bias, qkv) calls the functor.
  template <typename T, typename Run>
  void ExpectRight(int64_t length, bool is_mask, double beta, Run run) const {
    const DataType dtype = kDataTypeOf<typename funcs::CUDATypeTraits<T>::TYPE>;
    const DenseTensor qkv = RandomTensor(dtype, {3, kBatch, kHeads, length, kSize}, 1, -1, 1);
    const DenseTensor old = RandomTensor(dtype, {kBatch, kHeads, length, length}, 2, -1, 1);
    std::vector<double> biases = AsDoubles(RandomTensor(dtype, old.dims(), 3));
    for (size_t i = 0; is_mask && i < biases.size(); ++i)
      biases[i] = biases[i] > -2 || i % length == 0;
    DenseTensor scores = ToDevice(ctx(), old), result = ToDevice(ctx(), qkv);
    const DenseTensor bias = ToDevice(ctx(), HostTensor(dtype, old.dims(), biases));
    run(static_cast<T*>(scores.data()), static_cast<const T*>(bias.data()),
        static_cast<T*>(result.data()));

    const std::vector<double> in = AsDoubles(qkv);
    std::vector<double> weights = AsDoubles(old), expected = in;
    const int64_t part = qkv.numel() / 3;
    for (int64_t row = 0; row < part / kSize; ++row) {
      const int64_t first = row / length * length;
      const int64_t bias_row = is_mask ? row / (kHeads * length) * length + row % length : row;
      double* weight = &weights[row * length];
      double total = 0;
      for (int64_t j = 0; j < length; ++j) {
        const double added = biases[bias_row * length + j];
        double score = beta * weight[j] + (is_mask ? -10000 * (1 - added) : added);
        for (int d = 0; d < kSize; ++d)
          score += kAlpha * in[row * kSize + d] * in[part + (first + j) * kSize + d];
        total += weight[j] = std::exp(score);
      }
      for (int d = 0; d < kSize; ++d) expected[row * kSize + d] *= beta;
      for (int64_t j = 0; j < length; ++j) {
        weight[j] /= total;
        for (int d = 0; d < kSize; ++d)
          expected[row * kSize + d] += weight[j] * in[2 * part + (first + j) * kSize + d];
      }
    }
    const std::vector<double> slack = {2 * EpsilonOf(dtype) + 1e-6};
    EXPECT_TRUE(RoundsFrom(ToHost(ctx(), scores), weights, slack));
    result = ToHost(ctx(), result);
    EXPECT_TRUE(RoundsFrom(result, expected, slack));
    EXPECT_TRUE(BytesOf(result.Slice(1, 3)) == BytesOf(qkv.Slice(1, 3)));
  }

  template <typename T>
  void ExpectBothFormsRight() const {
    for (const int length : {5, 64, 131}) {
      for (const float beta : {0.0F, 0.5F}) {
        for (const bool is_mask : {false, true}) {
          ExpectRight<T>(length, is_mask, beta, [&](T* scores, const T* bias, T* qkv) {
            funcs::MultiheadGPUComputeFunctor<T>()(gpu(), kBatch, length, kHeads, kSize, scores,
                                                   bias, is_mask, qkv, T(kAlpha), T(beta));
          });
        }
        ExpectRight<T>(length, false, beta, [&](T* scores, const T* bias, T* qkv) {
          paddle::operators::math::MultiHeadGPUComputeFunctor<T>()(
              gpu(), kBatch, length, kHeads, kSize, scores, bias, qkv, T(kAlpha), T(beta));
        });
      }
    }
  }
};

TEST_F(MultiheadFunctor, GivesProbabilitiesAndResultsInFloat) { ExpectBothFormsRight<float>(); }
TEST_F(MultiheadFunctor, GivesProbabilitiesAndResultsInHalf) { ExpectBothFormsRight<half>(); }
TEST_F(MultiheadFunctor, GivesProbabilitiesAndResultsInBfloat16) {
  ExpectBothFormsRight<bfloat16>();
}

TEST_F(MultiheadFunctor, RefusesBadSizesAndNullPointers) {
  const auto call = [&](int batch, int heads) {
    funcs::MultiHeadGPUComputeFunctor<float>()(gpu(), batch, 4, heads, 8, nullptr, nullptr, false,
                                               nullptr, 1, 0);
  };
  call(0, 2);
  EXPECT_REFUSED(call(1, 0), "head_num and head_size must be positive");
  EXPECT_REFUSED(call(1, 2), "no pointer may be null");
}

TEST_F(MultiheadFunctor, LeavesOutAHiddenKey) {
  for (const float beta : {0.0F, 0.5F}) {
    DenseTensor qkv = ToDevice(ctx(), HostTensor<float>({3, 2}, {2, 4, 1, NAN, 5, NAN}));
    DenseTensor scores = ToDevice(ctx(), HostTensor<float>({2, 2}, {0, 0, 0, 0}));
    const DenseTensor bias =
        ToDevice(ctx(), HostTensor<float>({2, 2}, {0, -INFINITY, 0, -INFINITY}));
    funcs::MultiheadGPUComputeFunctor<float>()(gpu(), 1, 2, 1, 1, scores.data<float>(),
                                               bias.data<float>(), false, qkv.data<float>(), 1,
                                               beta);
    EXPECT_TRUE(RoundsFrom(ToHost(ctx(), qkv.Slice(0, 1)), {5 + 2 * beta, 5 + 4 * beta}));
  }
}

}  // namespace
}  // namespace phi::test
