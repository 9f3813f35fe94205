#include <cmath>

#include "phi/phi.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using testing::ElementsAre;

TEST(DDim, KnowsItsSizeAndStrides) {
  const DDim dims = {2, 3, 4};
  EXPECT_EQ(product(dims), 24);
  EXPECT_EQ(stride(dims), DDim({12, 4, 1}));
  EXPECT_EQ(slice_ddim(dims, 1, 3), make_ddim(std::vector<int>{3, 4}));
  EXPECT_THAT(vectorize<int>(dims), ElementsAre(2, 3, 4));
  EXPECT_EQ(dims.to_str(), "[2, 3, 4]");
  EXPECT_EQ(product(make_ddim({})), 1);
  EXPECT_EQ(product(DDim()), 0);
}

TEST(DDim, RefusesWhatItCannotHold) {
  EXPECT_REFUSED(make_ddim(std::vector<int>(10, 1)), "rank", "10");
  EXPECT_REFUSED(DDim({2, 3}).at(2), "[2, 3] has no axis 2");
  EXPECT_REFUSED(product({int64_t{1} << 40, int64_t{1} << 40}), "more elements");
}

TEST(Place, KeepsItsKind) {
  EXPECT_EQ(GPUPlace(1).DebugString(), "gpu:1");
  EXPECT_NE(GPUPlace(0), GPUPlace(1));
  EXPECT_EQ(GPUPlace(Place(AllocationType::GPU, 2)).GetDeviceId(), 2);
  EXPECT_EQ(TransToPhiBackend(CPUPlace()), Backend::CPU);
  EXPECT_REFUSED(GPUPlace(Place(CPUPlace())).GetType(), "gpu place is needed", "cpu");
  EXPECT_REFUSED(GPUPlace(300).GetType(), "300");
}

TEST(DataLayout, IsNamedInAnyCase) {
  EXPECT_EQ(StringToDataLayout("nHwC"), DataLayout::NHWC);
  EXPECT_EQ(DataLayoutToString(DataLayout::STRIDED), "STRIDED");
  EXPECT_REFUSED(StringToDataLayout("HWC"), "\"HWC\"", "NCHW");
}

TEST(Scalar, KeepsValueAndDtype) {
  EXPECT_EQ(Scalar(INT64_MAX).to<int64_t>(), INT64_MAX);
  EXPECT_EQ(Scalar(float16(1.5)).dtype(), DataType::FLOAT16);
  EXPECT_EQ(Scalar(2.75).to<int>(), 2);
  EXPECT_EQ(Scalar(std::string("-inf")).to<float>(), -INFINITY);
  const Scalar from_tensor = HostTensor<int>({1}, {7});
  EXPECT_TRUE(from_tensor.FromTensor());
  EXPECT_EQ(from_tensor.to<bfloat16>(), 7.0F);
  EXPECT_REFUSED(Scalar(std::string("1,5")).dtype(), "1,5");
  EXPECT_REFUSED(Scalar(HostTensor<int>({2}, {1, 2})).dtype(), "one element", "[2]");
}

TEST(IntArray, ComesFromListsAndTensors) {
  EXPECT_THAT(IntArray({4, 5}).GetData(), ElementsAre(4, 5));
  const std::vector<DenseTensor> parts = {HostTensor<int>({1}, {1}),
                                          HostTensor<int64_t>({2}, {2, 3})};
  EXPECT_THAT(IntArray(parts).GetData(), ElementsAre(1, 2, 3));
  EXPECT_REFUSED(IntArray(HostTensor<float>({1}, {1})).size(), "float32");
}

TEST(DenseTensor, CopiesAndSlicesShareMemory) {
  const DenseTensor tensor = HostTensor<float>({3, 2}, {0, 1, 2, 3, 4, 5});
  DenseTensor slice = tensor.Slice(1, 3);
  slice.data<float>()[0] = 9;
  EXPECT_TRUE(slice.IsSharedWith(tensor));
  EXPECT_EQ(slice.dims(), DDim({2, 2}));
  EXPECT_THAT(AsDoubles(tensor), ElementsAre(0, 1, 9, 3, 4, 5));
  EXPECT_REFUSED(tensor.Slice(2, 4), "[2, 4)");
}

TEST(DenseTensor, ReleasesWhatItOwnsWithItsLastCopy) {
  static int releases = 0;
  releases = 0;
  float value = 0;
  DenseTensor tensor(std::make_shared<Allocation>(
                         &value, sizeof(value), [](Allocation*) { ++releases; }, CPUPlace()),
                     {DataType::FLOAT32, {1}});
  DenseTensor copy = tensor;
  tensor.clear();
  EXPECT_EQ(releases, 0);
  copy.clear();
  EXPECT_EQ(releases, 1);
}

TEST(DenseTensor, DataChecksDtypeAndRoom) {
  DenseTensor tensor = HostTensor<float>({2}, {1, 2});
  EXPECT_REFUSED(tensor.data<int>(), "float32 tensor was read as int32");
  EXPECT_REFUSED(tensor.Resize({3}).data<float>(), "needs 12 bytes", "has 8");
  EXPECT_REFUSED(DenseTensor::Borrow(nullptr, CPUPlace(), {DataType::INT8, {1}}).data(), "has 0");
  EXPECT_EQ(DenseTensor::Borrow(nullptr, CPUPlace(), {DataType::INT8, {0, 4}}).data(), nullptr);
}

TEST(DenseTensor, StridesSurviveOnlyTheSameShape) {
  DenseTensor tensor(DenseTensorMeta(DataType::FLOAT32, {2, 3}, DDim{5, 1}));
  EXPECT_FALSE(tensor.meta().is_contiguous());
  EXPECT_EQ(tensor.meta().SpanBytes(), 32);
  EXPECT_EQ(tensor.Resize({2, 3}).strides(), DDim({5, 1}));
  EXPECT_EQ(tensor.Resize({3, 2}).strides(), DDim({2, 1}));
  EXPECT_TRUE(DenseTensorMeta(DataType::FLOAT32, {1, 3}, DDim{99, 1}).is_contiguous());
  EXPECT_REFUSED(tensor.set_meta({DataType::FLOAT32, {2}, DDim{-1}}), "negative", "[-1]");
  EXPECT_REFUSED(tensor.set_meta({DataType::FLOAT32, {2}, DDim{1, 1}}), "one stride per axis");
}

}  // namespace
}  // namespace phi::test
