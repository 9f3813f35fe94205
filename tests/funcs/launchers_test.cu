#include "phi/extension.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using testing::ElementsAre;

class Launchers : public OnEachBackend {
 protected:
  template <typename T>
  DenseTensor Tensor(const DDim& dims, const std::vector<T>& values) const {
    return ToDevice(ctx(), HostTensor(dims, values));
  }
};
PHI_RUN_ON_EACH_BACKEND(Launchers);

struct Choose {
  HOSTDEVICE Array<double, 2> operator()(bool swap, const float16& a, int64_t b) {
    return {{swap ? 1.0 * b : a, swap ? a : 1.0 * b}};
  }
};

TEST_P(Launchers, ElementwiseTakesMixedTypesAndSeveralOutputs) {
  for (const int64_t count : {0, 1, 7, 5000}) {
    const DenseTensor host_swap = RandomTensor(DataType::INT8, {count}, 1, 0, 2);
    const std::vector<double> swaps = AsDoubles(host_swap);
    const DenseTensor swap = ToDevice(ctx(), HostTensor(DataType::BOOL, {count}, swaps));
    const DenseTensor a = RandomTensor(DataType::FLOAT16, {count}, 2);
    const DenseTensor b = RandomTensor(DataType::INT64, {count}, 3);
    std::vector<double> first = AsDoubles(a), second = AsDoubles(b);
    for (int i = 0; i < count; ++i) {
      if (swaps[i] != 0) std::swap(first[i], second[i]);
    }
    // The outputs are aligned differently from each other.
    GuardedTensor out0(ctx(), {DataType::FLOAT32, {count}}, 1);
    GuardedTensor out1(ctx(), {DataType::FLOAT32, {count}}, 2);
    const DenseTensor on_device[] = {ToDevice(ctx(), a), ToDevice(ctx(), b)};
    const std::vector<const DenseTensor*> ins = {&swap, &on_device[0], &on_device[1]};
    std::vector<DenseTensor*> outs = {&out0.tensor(), &out1.tensor()};
    WithContext([&](const auto& ctx) {
      funcs::ElementwiseKernel<float, Choose, 2>(ctx, ins, &outs, Choose());
    });
    EXPECT_EQ(AsDoubles(ToHost(ctx(), out0.tensor())), first);
    EXPECT_EQ(AsDoubles(ToHost(ctx(), out1.tensor())), second);
    EXPECT_TRUE(out0.GuardsAreIntact() && out1.GuardsAreIntact());
  }
}

struct CountCalls {
  HOSTDEVICE int8_t operator()() const {
#ifdef __CUDA_ARCH__
    CudaAtomicAdd(calls, 1);
#else
    ++*calls;
#endif
    return 5;
  }
  int* calls;
};

TEST_P(Launchers, AFunctorIsCalledOnceForEachElementAtEveryAlignment) {
  for (const int count : {3, 16, 33, 4096 + 15}) {
    for (const int shift : {0, 1, 15}) {
      DenseTensor calls = Tensor<int>(make_ddim({}), {0});
      GuardedTensor out(ctx(), {DataType::INT8, {count}}, shift);
      WithContext([&](const auto& ctx) {
        funcs::ElementwiseKernel<int8_t>(ctx, {}, &out.tensor(), CountCalls{calls.data<int>()});
      });
      EXPECT_THAT(Download<int>(ctx(), calls), ElementsAre(count));
      EXPECT_THAT(Download<int8_t>(ctx(), out.tensor()), testing::Each(5));
      EXPECT_TRUE(out.GuardsAreIntact());
    }
  }
}

struct ThreeDigits {
  HOSTDEVICE int operator()(int a, int b, int c) const { return 100 * a + 10 * b + c; }
};

TEST_P(Launchers, BroadcastAlignsEachInputFromTheRightOrFromAnAxis) {
  const DenseTensor cube = Tensor<int>({2, 1, 1}, {1, 2}), square = Tensor<int>({2, 1}, {3, 4}),
                    line = Tensor<int>({2}, {5, 6});
  DenseTensor out;
  out.Resize({2, 2, 2});
  WithContext([&](const auto& context) {
    funcs::BroadcastKernel<int>(context, {&cube, &square, &line}, &out, ThreeDigits());
    EXPECT_THAT(Download<int>(ctx(), out), ElementsAre(135, 136, 145, 146, 235, 236, 245, 246));
    funcs::ElementwiseCompute<kps::MulFunctor<int>, int>(context, cube, line, {}, &out, 1);
    EXPECT_THAT(Download<int>(ctx(), out), ElementsAre(5, 5, 6, 6, 10, 10, 12, 12));
  });
}

TEST_P(Launchers, RefuseWhatDoesNotMatchTheFunctorBeforeAllocating) {
  const DenseTensor two = Tensor<int>({2}, {1, 2}), three = Tensor<int>({3}, {1, 2, 3}),
                    real = Tensor<float>({2}, {1, 2});
  DenseTensor out, shapeless;
  out.Resize({2});
  const kps::AddFunctor<int> add;
  WithContext([&](const auto& ctx) {
    const auto elementwise = [&](ArrayView<const DenseTensor*> ins, DenseTensor* to) {
      funcs::ElementwiseKernel<int>(ctx, ins, to, add);
    };
    const auto broadcast = [&](const DenseTensor& y, int axis) {
      funcs::BroadcastKernel<int>(ctx, {&two, &y}, &out, add, axis);
    };
    EXPECT_REFUSED(elementwise({&two}, &out), "takes 2 inputs, but 1");
    EXPECT_REFUSED(elementwise({&two, &real}, &out), "input 1 as int32, but it is float32");
    EXPECT_REFUSED(elementwise({&two, &three}, &out), "[3] and [2]");
    EXPECT_REFUSED(elementwise({&two, nullptr}, &out), "input 1 is null");
    EXPECT_REFUSED(elementwise({&two, &two}, &shapeless), "shape first");
    EXPECT_REFUSED(broadcast(three, -1), "[3] does not broadcast to [2]");
    EXPECT_REFUSED(broadcast(Tensor<int>(make_ddim({}), {1}), 2), "from axis 2");
    DenseTensor narrowed = two;
    EXPECT_REFUSED(funcs::ElementwiseKernel<int16_t>(ctx, {&two, &two}, &narrowed, add),
                   "overlaps an input");
  });
  EXPECT_FALSE(out.IsInitialized());
}

struct Hash {
  HOSTDEVICE uint8_t operator()(size_t i) const { return i % 251; }
};

TEST_P(Launchers, IndexKernelCountsPastTwoToTheThirtySecondOnTheGpu) {
  const int64_t count = backend() == Backend::GPU ? (int64_t{1} << 32) + 1001 : 5001;
  DenseTensor out;
  WithContext([&](const auto& ctx) { IndexKernel<uint8_t>(ctx, &out.Resize({count}), Hash()); });
  for (const int64_t first : {int64_t{0}, count / 2 - 1000, count - 2000}) {
    const std::vector<uint8_t> actual = Download<uint8_t>(ctx(), out.Slice(first, first + 2000));
    for (int i = 0; i < 2000; ++i) ASSERT_EQ(actual[i], (first + i) % 251);
  }
}

TEST_P(Launchers, SetConstantFillsAnyDtype) {
  DenseTensor tensor;
  WithContext([&](const auto& ctx) {
    using Context = std::decay_t<decltype(ctx)>;
    funcs::SetConstant<Context, uint64_t>()(ctx, &tensor.Resize({3}), UINT64_MAX - 1);
  });
  EXPECT_THAT(Download<uint64_t>(ctx(), tensor), testing::Each(UINT64_MAX - 1));
  tensor.set_type(DataType::BFLOAT16);
  funcs::set_constant(ctx(), &tensor, 2.5F);
  EXPECT_THAT(AsDoubles(ToHost(ctx(), tensor)), ElementsAre(2.5, 2.5, 2.5));
  for (const DataType dtype : {DataType::UINT16, DataType::UINT32}) {
    DenseTensor counts(DenseTensorMeta(dtype, {2}));
    funcs::set_constant(ctx(), &counts, 40000);
    EXPECT_THAT(AsDoubles(ToHost(ctx(), counts)), ElementsAre(40000, 40000));
  }
}

}  // namespace
}  // namespace phi::test
