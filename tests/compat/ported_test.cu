// The kernels of ported/ load as a plug-in, and run through the registry as Paddle calls them.
#include "phi/compat/paddle.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/process.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using testing::ElementsAre;

const Kernel& Ported(const char* name, DataType dtype, Backend backend = Backend::GPU) {
  [[maybe_unused]] static const bool is_loaded =
      (LoadPlugin(BuiltFile("lib/libported_kernels.so")), true);
  return KernelFactory::Instance().SelectKernel(name, {backend, DataLayout::NCHW, dtype});
}

TEST(PortedRegistrations, KeepTheirKeysAndRunTheirBodies) {
  EXPECT_EQ(Ported("bag_sum", DataType::COMPLEX128).InputAt(1).dtype, DataType::INT64);
  EXPECT_EQ(Ported("scale_where", DataType::COMPLEX64).OutputAt(1).dtype, DataType::FLOAT32);
  EXPECT_EQ(Ported("join_rows", DataType::BFLOAT16).OutputAt(1).backend, Backend::CPU);
  for (const Backend backend : {Backend::CPU, Backend::GPU}) {
    EXPECT_EQ(Ported("duplicate", DataType::FLOAT8_E5M2, backend).InputAt(0).backend,
              Backend::ALL_BACKEND);
    EXPECT_FALSE(Ported("duplicate", DataType::UINT32, backend).IsValid());
  }
  EXPECT_EQ(KernelFactory::Instance().SelectKernelMap("duplicate").size(), 2 * 14);
}

class PortedKernels : public OnGpu {
 protected:
  template <typename T>
  DenseTensor OnGpuAs(const DDim& dims, const std::vector<T>& values) const {
    return ToDevice(ctx(), HostTensor(dims, values));
  }

  std::array<DenseTensor, 2> BagSum(const DenseTensor& x, const std::vector<int64_t>& bags,
                                    const DenseTensor* weights = nullptr) const {
    std::array<DenseTensor, 2> outputs;
    const DenseTensor bag_tensor = OnGpuAs({static_cast<int64_t>(bags.size())}, bags);
    KernelContext call(&ctx());
    for (const DenseTensor* input : {&x, &bag_tensor, weights}) call.EmplaceBackInput(input);
    call.EmplaceBackAttr(3);
    for (DenseTensor& output : outputs) call.EmplaceBackOutput(&output);
    Ported("bag_sum", x.dtype())(&call);
    return outputs;
  }

  std::array<DenseTensor, 2> ScaleWhere(const DenseTensor& condition, const DenseTensor& x,
                                        const Scalar& factor) const {
    using Function = void (*)(const DeviceContext&, const DenseTensor&, const DenseTensor&,
                              const Scalar&, DenseTensor*, DenseTensor*);
    std::array<DenseTensor, 2> outputs;
    MetaTensor out(&outputs[0]);
    out.set_dims(x.dims());
    Ported("scale_where", x.dtype())
        .GetVariadicKernelFn<Function>()(ctx(), condition, x, factor, &outputs[0], &outputs[1]);
    return outputs;
  }
};

TEST_F(PortedKernels, AddAtomicallyInEveryRealType) {
  for (const DataType dtype : {DataType::FLOAT32, DataType::FLOAT64, DataType::INT64,
                               DataType::FLOAT16, DataType::BFLOAT16}) {
    const DenseTensor x = ToDevice(ctx(), HostTensor(dtype, {3, 1, 2}, {1, 2, 3, 4, 5, 6}));
    const DenseTensor weights = ToDevice(ctx(), HostTensor(dtype, {3}, {2, 1, -1}));
    EXPECT_THAT(AsDoubles(ToHost(ctx(), BagSum(x, {2, 0, 2})[0])), ElementsAre(3, 4, 0, 0, 6, 8));
    const auto [out, sizes] = BagSum(x, {2, 0, 2}, &weights);
    EXPECT_THAT(AsDoubles(ToHost(ctx(), out)), ElementsAre(3, 4, 0, 0, -3, -2));
    EXPECT_THAT(Download<int64_t>(ctx(), sizes), ElementsAre(1, 0, 2));
    EXPECT_REFUSED(BagSum(x, {0}), "Input(Bags) is [[1]]", "bag_sum_kernel.cu");
  }
}

TEST_F(PortedKernels, ReadTheLibrarysFlags) {
  // Only from left to right does every 1 vanish beside the first value.
  std::vector<float> values(5000, 1);
  values[0] = 0x1p25F;
  paddle::flags::SetFlagValue("embedding_deterministic", "1");
  const DenseTensor out = BagSum(OnGpuAs({5000}, values), std::vector<int64_t>(5000))[0];
  paddle::flags::SetFlagValue("embedding_deterministic", "0");
  EXPECT_THAT(Download<float>(ctx(), out), ElementsAre(0x1p25F, 0, 0));
}

TEST_F(PortedKernels, ComputeWithComplexNumbers) {
  const auto check = [&](auto i) {
    using T = decltype(i);
    const DenseTensor x = OnGpuAs<T>({3}, {T(3, 4), T(1, -1), T(0, 2)});
    EXPECT_THAT(Download<T>(ctx(), BagSum(x, {0, 0, 2}, &x)[0]),
                ElementsAre(T(-7, 22), T(0), T(-4)));
    const auto [out, magnitude] = ScaleWhere(OnGpuAs<bool>({3}, {true, true, false}), x, i + i);
    EXPECT_THAT(Download<T>(ctx(), out), ElementsAre(T(-8, 6), T(2, 2), T(0, 2)));
    EXPECT_THAT(AsDoubles(ToHost(ctx(), magnitude)),
                testing::Pointwise(testing::DoubleNear(2e-6), {10., std::sqrt(8), 2.}));
    EXPECT_THAT(Download<T>(ctx(), FullLike<T>(gpu(), x, i)), ElementsAre(i, i, i));
  };
  check(complex64(0, 1));
  check(complex128(0, 1));
}

TEST_F(PortedKernels, UseTheLaunchersAndPassTheLodOn) {
  const DenseTensor condition = OnGpuAs<bool>({3}, {true, false, true});
  for (const DataType dtype : {DataType::FLOAT32, DataType::FLOAT16, DataType::BFLOAT16}) {
    DenseTensor x = ToDevice(ctx(), HostTensor(dtype, {3}, {3, -5, NAN}));
    x.set_lod({{0, 1, 3}});
    const auto [out, magnitude] = ScaleWhere(condition, x, -0.5);
    EXPECT_THAT(AsDoubles(ToHost(ctx(), out)), ElementsAre(-1.5, -5, testing::IsNan()));
    EXPECT_THAT(AsDoubles(ToHost(ctx(), magnitude)), ElementsAre(1.5, 5, 0));
    EXPECT_EQ(out.lod(), x.lod());
    EXPECT_THROW(ScaleWhere(condition, x.Slice(0, 2), 1), common::PD_Exception);
  }
}

TEST_F(PortedKernels, TakeListsAndMemoryOfTheirOwn) {
  for (const DataType dtype :
       {DataType::FLOAT32, DataType::INT32, DataType::FLOAT16, DataType::BFLOAT16}) {
    const DenseTensor a = ToDevice(ctx(), HostTensor(dtype, {3}, {0, 2, 0}));
    const DenseTensor b = ToDevice(ctx(), HostTensor(dtype, {1}, {7}));
    const auto join = [&](const char* format) {
      DenseTensor out, zeros;
      KernelContext call(&ctx());
      call.EmplaceBackInputWithoutSetRange(&a);
      call.EmplaceBackInputWithoutSetRange(&b);
      call.AssignInputRange({0, 2}, 0);
      call.EmplaceBackAttr(std::string(format));
      call.EmplaceBackOutput(&out);
      call.EmplaceBackOutputWithoutSetRange(&zeros);
      call.AssignOutputRange({1, 2}, 1);
      Ported("join_rows", dtype)(&call);
      EXPECT_EQ(*zeros.data<int>(), 2);
      return AsDoubles(ToHost(ctx(), out));
    };
    EXPECT_THAT(join("NCHW"), ElementsAre(0, 2, 0, 7, -1, -1));
    EXPECT_THAT(join("nhwc"), ElementsAre(0, 7, 2, -1, 0, -1));
  }
}

TEST_F(PortedKernels, ServeEveryDtypeWithOneFunction) {
  const DenseTensor x = OnGpuAs<complex64>({1}, {{1, 2}});
  DenseTensor out;
  Ported("duplicate", x.dtype())
      .GetVariadicKernelFn<void (*)(const DeviceContext&, const DenseTensor&, DenseTensor*)>()(
          ctx(), x, &out);
  EXPECT_FALSE(out.IsSharedWith(x));
  EXPECT_THAT(Download<complex64>(ctx(), out), ElementsAre(complex64(1, 2)));
}

// A trap loses the CUDA context, so it takes a process of its own.
TEST_F(PortedKernels, TrapWithTheirMessageWhenADeviceCheckFails) {
  const auto run = [&] {
    dup2(STDERR_FILENO, STDOUT_FILENO);
    try {
      BagSum(OnGpuAs<float>({1}, {1}), {7});
      ctx().Wait();
    } catch (const common::enforce::EnforceNotMet& error) {
      fflush(stdout);
      _exit(error.code() == ErrorCode::EXTERNAL ? 3 : 1);
    }
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(3),
              "bag_sum_kernel.cu:[0-9]+: bag < num_bags does not hold: Bag 7 is not below 3");
}

TEST(NarrowFloats, ConvertToAndFromCudasOwn) {
  float16 ours(__float2half(1.5F));
  EXPECT_EQ(__half2float((ours + ours).to_half()), 3);
  ours = __float2half(-2);
  EXPECT_EQ(__half2float(static_cast<half>(ours)), -2);
  EXPECT_EQ(__bfloat162float(bfloat16(__float2bfloat16(0x1p100F)).to_nv_bfloat16()), 0x1p100F);
}

}  // namespace
}  // namespace phi::test
