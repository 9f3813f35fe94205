#include <cuda_fp16.h>

#include "phi/compat/fluid_bert_functors.h"
#include "tests/kernels/norm/norms.h"
#include "tests/support/cuda_graph.cuh"
#include "tests/support/errors.h"

namespace phi::test {
namespace {

namespace math = paddle::operators::math;

static_assert(std::is_same_v<math::CUDATypeTraits<half>::TYPE, paddle::platform::float16>);
static_assert(std::is_same_v<paddle::platform::CUDADeviceContext, GPUContext>);

constexpr int kBatch = 2, kLength = 5, kHidden = 96;

template <typename T>
class Functors : public OnGpu {
 protected:
  static constexpr DataType kDtype = kDataTypeOf<typename funcs::CUDATypeTraits<T>::TYPE>;

  template <typename U>
  U* OnGpuAs(const DenseTensor& host) {
    return static_cast<U*>(kept_.emplace_back(ToDevice(ctx(), host)).data());
  }

  // Whether call(output), captured and replayed, writes the norm of `sums`.
  template <typename Call>
  testing::AssertionResult Gives(const Doubles& sums, Call call) {
    GuardedTensor out(ctx(), {kDtype, {kBatch * kLength, kHidden}});
    Graph(gpu().stream(), [&] {
      call(static_cast<T*>(out.tensor().data()));
    }).Replay(gpu().stream());
    return NormReference(sums, kHidden, false, AsDoubles(scale_), AsDoubles(bias_), 0.25, kDtype)
        .IsOut(ToHost(ctx(), out.tensor()));
  }

  const DenseTensor scale_ = RandomTensor(kDtype, {kHidden}, 1),
                    bias_ = RandomTensor(kDtype, {kHidden}, 2);
  const DenseTensor float_scale_ = HostTensor(DataType::FLOAT32, {kHidden}, AsDoubles(scale_));
  const DenseTensor float_bias_ = HostTensor(DataType::FLOAT32, {kHidden}, AsDoubles(bias_));

 private:
  Tensors kept_;
};
using Types = testing::Types<float, half>;
TYPED_TEST_SUITE(Functors, Types);

TYPED_TEST(Functors, SkipLayerNormInBothForms) {
  using T = TypeParam;
  constexpr int kNum = kBatch * kLength * kHidden;
  const Tensors in = {RandomTensor(this->kDtype, {kNum}, 3), RandomTensor(this->kDtype, {kNum}, 4)};
  const T *x = this->template OnGpuAs<T>(in[0]), *y = this->template OnGpuAs<T>(in[1]);
  const T *scale = this->template OnGpuAs<T>(this->scale_),
          *bias = this->template OnGpuAs<T>(this->bias_);
  const float *float_scale = this->template OnGpuAs<float>(this->float_scale_),
              *float_bias = this->template OnGpuAs<float>(this->float_bias_);
  const gpuStream_t stream = this->gpu().stream();
  const funcs::SkipLayerNormFunctor<T> skip;
  EXPECT_TRUE(this->Gives(
      SumOf(in), [&](T* out) { skip(kNum, kHidden, x, y, scale, bias, out, 0.25F, stream); }));
  EXPECT_TRUE(this->Gives(SumOf(in), [&](T* out) {
    math::SkipLayerNormFunctor<T>()(kNum, kHidden, x, y, float_scale, float_bias, out, T(0.25F),
                                    stream);
  }));
  EXPECT_REFUSED(skip(kNum, 7, x, y, scale, bias, nullptr, 0, stream), "whole number of rows");
  EXPECT_REFUSED(skip(kNum, kHidden, x, y, scale, bias, nullptr, 0, stream), "null");
}

TYPED_TEST(Functors, EmbEltwiseLayerNormInBothFormsWithMoreTablesThanTheOpTakes) {
  using T = TypeParam;
  for (const int count : {3, 20}) {
    Tensors ids, tables;
    std::vector<int64_t> id_addresses, table_addresses;
    for (int t = 0; t < count; ++t) {
      ids.push_back(RandomTensor(DataType::INT64, {kBatch, kLength}, t, 0, 9));
      tables.push_back(HostTensor(this->kDtype, {9, kHidden},
                                  AsDoubles(RandomTensor(DataType::INT32, {9, kHidden}, 30 + t))));
      id_addresses.push_back(reinterpret_cast<int64_t>(this->template OnGpuAs<int64_t>(ids[t])));
      table_addresses.push_back(reinterpret_cast<int64_t>(this->template OnGpuAs<T>(tables[t])));
    }
    const int64_t* id_list = this->template OnGpuAs<int64_t>(HostTensor({count}, id_addresses));
    const int64_t* table_list =
        this->template OnGpuAs<int64_t>(HostTensor({count}, table_addresses));
    const auto gives_norm = [&](auto functor, const auto* scale, const auto* bias) {
      return this->Gives(SumOfEmbeddings(ids, tables), [&](T* out) {
        functor(kBatch, kLength, kHidden, id_list, scale, bias, table_list, out, 0.25F, count,
                this->gpu().stream());
      });
    };
    EXPECT_TRUE(gives_norm(funcs::EmbEltwiseLayerNormFunctor<T>(),
                           this->template OnGpuAs<T>(this->scale_),
                           this->template OnGpuAs<T>(this->bias_)));
    EXPECT_TRUE(gives_norm(math::EmbEltwiseLayerNormFunctor<T>(),
                           this->template OnGpuAs<float>(this->float_scale_),
                           this->template OnGpuAs<float>(this->float_bias_)));
  }
}

}  // namespace
}  // namespace phi::test
