#include "tests/core/test_kernels.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

PD_DECLARE_KERNEL(test_axpy, CPU, ALL_LAYOUT);

namespace phi::test {
namespace {

using testing::ElementsAre;

const KernelFactory& Factory() { return KernelFactory::Instance(); }
KernelKey CpuKey(DataType dtype, DataLayout layout = DataLayout::NCHW) {
  return {Backend::CPU, layout, dtype};
}

TEST(KernelFactory, TriesTheExactKeyAndThenAllLayout) {
  for (const auto& [asked, found] : {std::pair(DataLayout::NHWC, DataLayout::NHWC),
                                     std::pair(DataLayout::NCHW, DataLayout::ALL_LAYOUT)}) {
    const KernelKey key = CpuKey(DataType::INT64, asked);
    EXPECT_TRUE(Factory().HasKernel("test_bare", key));
    EXPECT_EQ(Factory().SelectKernel("test_bare", key).key().layout(), found);
    EXPECT_EQ(Factory().SelectKernelOrThrowError("test_bare", key).kernel.key().layout(), found);
  }
  EXPECT_TRUE(Factory()
                  .SelectKernelOrThrowError("test_bare", CpuKey(DataType::INT64), true)
                  .is_stride_kernel);
  EXPECT_FALSE(Factory()
                   .SelectKernelOrThrowError("test_axpy", CpuKey(DataType::FLOAT32), true)
                   .is_stride_kernel);
}

TEST(KernelFactory, AMissListsWhatExists) {
  EXPECT_FALSE(Factory().HasKernel("no_such_op", CpuKey(DataType::FLOAT32)));
  EXPECT_FALSE(Factory().SelectKernel("test_axpy", CpuKey(DataType::INT8)).IsValid());
  EXPECT_TRUE(Factory().SelectKernelMap("no_such_op").empty());
  EXPECT_REFUSED(Factory().SelectKernelOrThrowError("test_axpy", CpuKey(DataType::INT8)),
                 "NotFound", "(CPU, NCHW, int8)",
                 "(CPU, ALL_LAYOUT, float32), (CPU, ALL_LAYOUT, float64)");
  EXPECT_REFUSED(Factory().SelectKernelOrThrowError("no_such_op", {}), "no_such_op", "test_axpy");
  KernelContext call;
  EXPECT_REFUSED(Factory().SelectKernel("no_such_op", {})(&call), "invalid");
}

TEST(KernelFactory, FallsBackToTheCpuOnlyIfTold) {
  const KernelKey gpu_key(Backend::GPU, DataLayout::NCHW, DataType::FLOAT32);
  EXPECT_REFUSED(Factory().SelectKernelOrThrowError("test_axpy", gpu_key), "no kernel");
  flags::SetFlagValue("enable_api_kernel_fallback", "true");
  EXPECT_TRUE(Factory().SelectKernelOrThrowError("test_axpy", gpu_key).has_fallback_cpu);
  EXPECT_FALSE(Factory().HasKernel("test_axpy", gpu_key));
  flags::SetFlagValue("enable_api_kernel_fallback", "false");
}

TEST(KernelFactory, ListsKernelsUnderNamesAndAliases) {
  EXPECT_EQ(Factory().kernels().at("test_bare").size(), 3);
  EXPECT_EQ(Factory().SelectKernelMap("test_axpy_alias").size(), 2);
  EXPECT_THAT(Factory().RegistrationErrors(), testing::IsEmpty());
}

// The float16 kernel is registered before the schema, and the float64 one after it.
TEST(Kernel, TakesItsSlotsFromTheSchema) {
  for (const auto& [dtype, wide] :
       {std::pair{DataType::FLOAT16, DataType::FLOAT32}, {DataType::FLOAT64, DataType::FLOAT64}}) {
    const Kernel& kernel =
        Factory().SelectKernel("test_slots", {Backend::CPU, DataLayout::NCHW, dtype});
    EXPECT_EQ(kernel.InputAt(0).dtype, dtype);
    EXPECT_EQ(kernel.InputAt(0).backend, Backend::CPU);
    EXPECT_EQ(kernel.InputAt(1).dtype, DataType::INT32);
    EXPECT_EQ(kernel.InputAt(1).backend, Backend::ALL_BACKEND);
    EXPECT_EQ(kernel.OutputAt(0).dtype, wide);
  }
}

TEST(Kernel, DescribesItsParameters) {
  const Kernel& kernel = Factory().SelectKernel("test_bare", CpuKey(DataType::INT64));
  EXPECT_EQ(kernel.InputAt(0).dtype, DataType::INT64);
  EXPECT_EQ(kernel.InputAt(0).layout, DataLayout::NCHW);
  EXPECT_EQ(kernel.InputAt(1).dtype, DataType::BOOL);
  EXPECT_EQ(kernel.InputAt(1).backend, Backend::ALL_BACKEND);
  EXPECT_EQ(kernel.OutputAt(0).backend, Backend::CPU);
  EXPECT_EQ(Factory().GetFirstKernelArgsDef("test_axpy").attribute_defs()[0].type_index,
            AttributeType::SCALAR);
}

class BareCall : public testing::Test {
 protected:
  void Run(const DenseTensor* input, const std::vector<const DenseTensor*>& extras,
           const Attribute& base, const std::vector<DenseTensor*>& outputs) const {
    KernelContext call(&ctx);
    call.EmplaceBackInput(input);
    call.EmplaceBackInputs(extras);
    call.EmplaceBackAttr(base);
    call.EmplaceBackOutputs(outputs);
    kernel(&call);
  }

  const CPUContext ctx;
  const Kernel& kernel = Factory().SelectKernel("test_bare", CpuKey(DataType::INT64));
  const DenseTensor x = HostTensor<int64_t>({1}, {100});
  DenseTensor a, b;
};

TEST_F(BareCall, RunsWithoutASchema) {
  Run(&x, {&x, &x}, int64_t{10}, {&a, &b});
  EXPECT_THAT(AsDoubles(b), ElementsAre(112));
  Run(&x, {nullptr}, 10, {&a});  // An int widens.
  EXPECT_THAT(AsDoubles(a), ElementsAre(110));
  EXPECT_NO_THROW(Run(&x, {}, int64_t{10}, {nullptr, nullptr}));
  EXPECT_REFUSED(FindOp("test_bare"), "no schema");
}

TEST_F(BareCall, SaysWhichSlotIsWrong) {
  EXPECT_REFUSED(Run(nullptr, {}, int64_t{1}, {&a}), "test_bare: input 0 is required");
  EXPECT_REFUSED(Run(&x, {&x, nullptr}, int64_t{1}, {&a}), "input 1");
  EXPECT_REFUSED(Run(&x, {}, true, {&a}),
                 "attribute 0 must be of type int64_t, but is of type bool");
  KernelContext call(&ctx);
  EXPECT_REFUSED(kernel(&call), "takes 2 inputs, 1 attributes and 1 outputs", "0, 0 and 0");
  call.SetDeviceContext(nullptr);
  EXPECT_REFUSED(kernel(&call), "no device context");
  EXPECT_FALSE(a.IsInitialized());
}

TEST(Kernel, GivesADirectFunctionOfTheRightTypeOnly) {
  const Kernel& kernel = Factory().SelectKernel("test_axpy", CpuKey(DataType::FLOAT32));
  const DenseTensor x = HostTensor<float>({2}, {1, 2});
  DenseTensor out;
  kernel.GetVariadicKernelFn<AxpyFunction>()(CPUContext(), {&x}, x, 2, 0, &out);
  EXPECT_THAT(AsDoubles(out), ElementsAre(3, 6));
  EXPECT_REFUSED(kernel.GetVariadicKernelFn<void (*)(const DeviceContext&, int)>(),
                 "void (*)(phi::DeviceContext const&, int)", "phi::Scalar const&");
}

}  // namespace
}  // namespace phi::test
