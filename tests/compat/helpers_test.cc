#include <complex>

#include "phi/compat/paddle.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

PD_DECLARE_bool(cudnn_deterministic);
COMMON_DECLARE_int32(call_stack_level);

namespace phi::test {
namespace {

using testing::ElementsAre;

TEST(Spellings, NameTheSameThings) {
  EXPECT_TRUE((std::is_same_v<common::DDim, DDim>));
  EXPECT_TRUE((std::is_same_v<paddle::optional<int>, optional<int>>));
  EXPECT_TRUE((std::is_same_v<paddle::complex128, dtype::complex<double>>));
  EXPECT_EQ(common::errors::NotFound("x").code(), common::ErrorCode::NOT_FOUND);
  EXPECT_EQ(common::StringToDataLayout("ndhwc"), common::DataLayout::kNDHWC);
  EXPECT_EQ(paddle::get<int>(Attribute(3)), 3);
  EXPECT_FALSE(FLAGS_cudnn_deterministic);
  EXPECT_EQ(FLAGS_call_stack_level, 1);
}

TEST(Shapes, Flatten) {
  const DDim dims = {2, 3, 5, 7};
  EXPECT_EQ(common::flatten_to_1d(dims), DDim({210}));
  EXPECT_EQ(flatten_to_2d(dims, 0), DDim({1, 210}));
  EXPECT_EQ(flatten_to_2d(dims, 3), DDim({30, 7}));
  EXPECT_EQ(flatten_to_3d(dims, 1, 3), DDim({2, 15, 7}));
  EXPECT_EQ(stride_numel(dims), DDim({210, 105, 35, 7}));
  EXPECT_FALSE(contain_unknown_dim(dims));
  EXPECT_TRUE(contain_unknown_dim({2, -1}));
  EXPECT_REFUSED(flatten_to_2d(dims, 5), "no axes");
}

TEST(Checks, StreamTheirParts) {
  EXPECT_REFUSED(PD_THROW("rank ", 3, " of ", DDim({1}), " %d"), "rank 3 of [1] %d");
  const int rank = 2;
  PD_CHECK(rank == 2);
  EXPECT_REFUSED(PD_CHECK(rank == 3), "expected rank == 3");
  EXPECT_THROW(PD_CHECK(rank == 3, "it is ", rank), common::PD_Exception);
  PADDLE_ENFORCE_LE_INT_MAX(int64_t{INT32_MAX}, "numel");
  EXPECT_REFUSED(PADDLE_ENFORCE_LE_INT_MAX(int64_t{1} << 31, "numel"), "numel must fit in an int");
}

TEST(Complex, ComputesAsTheStandardTypeDoes) {
  using Standard = std::complex<double>;
  const Standard a(1.5, -2), b(-0.25, 3);
  const complex128 x(a), y(b);
  for (const auto& [ours, theirs] : {std::pair{x + y, a + b},
                                     {x - y, a - b},
                                     {x * y, a * b},
                                     {x / y, a / b},
                                     {conj(x) * 2, std::conj(a) * 2.}})
    EXPECT_LT(std::abs(static_cast<Standard>(ours) - theirs), 1e-15);
  EXPECT_EQ(abs(x), 2.5);
  EXPECT_EQ(arg(x), std::arg(a));
  EXPECT_EQ(complex64(0x1p100F, 0x1p100F) / complex64(0, 0x1p99F), complex64(2, -2));
  EXPECT_TRUE(dtype::isinf(complex64(1, 1) / complex64(0)));
  EXPECT_TRUE(dtype::isnan(complex64(0, NAN)) && dtype::isnan(float16(NAN)));
  EXPECT_TRUE(dtype::isfinite(x) && !dtype::isfinite(bfloat16(INFINITY)));
  EXPECT_EQ(static_cast<int>(x), 1);
  EXPECT_TRUE(static_cast<bool>(complex64(0, 1)));
  EXPECT_EQ(complex64(float16(2)), complex64(complex128(2)));
  EXPECT_EQ(dtype::ToComplex(dtype::ToReal(DataType::COMPLEX128)), DataType::COMPLEX128);
}

TEST(Complex, FitsInAScalar) {
  const Scalar scalar = complex64(1, -2);
  EXPECT_EQ(scalar.dtype(), DataType::COMPLEX64);
  EXPECT_EQ(scalar.to<complex128>(), complex128(1, -2));
  EXPECT_EQ(scalar.to<int>(), 1);
  EXPECT_EQ(Scalar(3).to<complex64>(), complex64(3));
  EXPECT_EQ(Sprintf("%s", scalar), "1-2i");
}

TEST(Lod, GoesWithTheMetaButIsNotShared) {
  DenseTensor x = HostTensor<int>({3}, {1, 2, 3}), y;
  EXPECT_TRUE(x.lod().empty());
  x.set_lod({{0, 2, 3}});
  MetaTensor out(&y);
  UnchangedInferMeta(x, &out);
  x.set_lod({});
  EXPECT_EQ(y.lod(), LoD({{0, 2, 3}}));
  EXPECT_EQ(y.dims(), x.dims());
  EXPECT_EQ(y.dtype(), DataType::INT32);
}

TEST(Ranges, AreAssignedInOrder) {
  KernelContext call;
  EXPECT_REFUSED(call.AssignInputRange({0, 1}, 1), "the next slot to get a range is 0");
}

TEST(Pool, GivesOutTheEnginesContext) {
  DeviceContextPool& pool = DeviceContextPool::Instance();
  const auto ours = std::make_shared<CPUContext>();
  pool.Adopt(ours);
  EXPECT_EQ(DeviceContextPool::Init({CPUPlace()}).GetByPlace(CPUPlace()), ours.get());
  EXPECT_EQ(DefaultCPUGenerator().get(), ours->GetGenerator());
  EXPECT_REFUSED(pool.Adopt(ours), "has a context for cpu already");
  EXPECT_REFUSED(pool.Get(Place(AllocationType::XPU)), "no context");
}

using Memory = OnEachBackend;
PHI_RUN_ON_EACH_BACKEND(Memory);

TEST_P(Memory, IsAllocatedAndCopiedWithoutAContext) {
  const Place place = ctx().GetPlace();
  const std::array sent = {1, 2, 3};
  std::array<int, 3> received{};
  const std::shared_ptr<Allocation> block = memory_utils::AllocShared(place, sizeof(sent));
  EXPECT_EQ(block->place(), place);
  memory_utils::Copy(place, block->ptr(), CPUPlace(), sent.data(), sizeof(sent));
  memory_utils::Copy(CPUPlace(), received.data(), place, block->ptr(), sizeof(sent));
  EXPECT_EQ(received, sent);
  EXPECT_EQ(memory_utils::Alloc(place, 0, Stream(0))->size(), 0);
  EXPECT_REFUSED(memory_utils::Alloc(GPUPinnedPlace(), 1), "cannot reach");
}

TEST_P(Memory, OfATensorIsKeptWhileItIsLargeEnough) {
  DenseTensor tensor;
  tensor.ResizeAndAllocate({4});
  EXPECT_FALSE(tensor.IsInitialized());
  const int* first = tensor.mutable_data<int>(ctx().GetPlace());
  tensor.ResizeAndAllocate({2});
  EXPECT_EQ(tensor.data<int>(), first);
  tensor.ResizeAndAllocate({1000});
  funcs::set_constant(ctx(), &tensor, 7);

  DenseTensor view;
  view.Resize({2}).ShareBufferWith(tensor.Slice(3, 5));
  EXPECT_THAT(Download<int>(ctx(), view), ElementsAre(7, 7));
  EXPECT_REFUSED(view.ResizeAndAllocate({3}), "borrows");
  EXPECT_EQ(view.dims(), DDim({2}));
}

TEST_P(Memory, ComesFilledOrEmptyFromAContext) {
  WithContext([&](const auto& ctx) {
    const DenseTensor empty = Empty<complex128>(ctx, {1, 2});
    EXPECT_EQ(EmptyLike<bool>(ctx, empty).dims(), DDim({1, 2}));
    EXPECT_THAT(Download<complex128>(ctx, FullLike<complex128>(ctx, empty, complex64(1, 2))),
                ElementsAre(complex128(1, 2), complex128(1, 2)));
  });
}

}  // namespace
}  // namespace phi::test
