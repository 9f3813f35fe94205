#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

TEST(TensorViews, ReshapedSharesTheElementsOfASlice) {
  const DenseTensor whole = HostTensor<int>({5, 2}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
  const DenseTensor view = Reshaped(whole.Slice(1, 4), {2, -1});
  EXPECT_EQ(view.dims(), (DDim{2, 3}));
  EXPECT_EQ(view.data<int>(), whole.data<int>() + 2);
  EXPECT_EQ(Reshaped(whole.Slice(1, 1), {-1, 7}).dims(), (DDim{0, 7}));
  EXPECT_EQ(Reshaped(DenseTensor(whole.meta()), {10}).dims(), DDim{10});
}

TEST(TensorViews, SelectKeepsTheOtherAxesStrides) {
  const DenseTensor whole = RandomTensor(DataType::FLOAT32, {4, 3, 5}, 1);
  const DenseTensor view = Select(whole, -2, 2);
  EXPECT_EQ(view.dims(), (DDim{4, 5}));
  EXPECT_EQ(view.strides(), (DDim{15, 1}));
  EXPECT_EQ(view.data<float>(), whole.data<float>() + 10);
  EXPECT_EQ(Select(Select(view, 0, 3), 0, 4).data<float>(), whole.data<float>() + 59);
}

TEST(TensorViews, NarrowKeepsEveryStride) {
  const DenseTensor whole = RandomTensor(DataType::FLOAT32, {4, 6, 5}, 1);
  const DenseTensor view = Narrow(whole, -2, 2, 5);
  EXPECT_EQ(view.dims(), (DDim{4, 3, 5}));
  EXPECT_EQ(view.strides(), whole.strides());
  EXPECT_EQ(view.data<float>(), whole.data<float>() + 10);
  EXPECT_EQ(Narrow(Narrow(view, 0, 3, 4), 2, 4, 5).data<float>(), whole.data<float>() + 104);
  EXPECT_TRUE(Narrow(whole, 1, 0, 6).meta().is_contiguous());
  EXPECT_EQ(Narrow(Narrow(whole, 0, 3, 4), 1, 6, 6).dims(), (DDim{1, 0, 5}));
  EXPECT_EQ(Narrow(DenseTensor(whole.meta()), 2, 1, 3).dims(), (DDim{4, 6, 2}));
}

TEST(TensorViews, AnOutputThatIsAViewIsNeitherReplacedNorOverrun) {
  const DenseTensor whole = RandomTensor(DataType::FLOAT32, {4, 3}, 1);
  for (DenseTensor view :
       {Select(whole, 0, 0), Reshaped(whole.Slice(0, 1), {3}), Narrow(whole, 0, 1, 2)}) {
    EXPECT_THROW(CPUContext().Alloc<float>(&view.Resize({4})), EnforceNotMet);
  }
}

TEST(TensorViews, RefuseWhatIsNotThere) {
  const DenseTensor whole = RandomTensor(DataType::FLOAT32, {4, 3}, 1);
  EXPECT_REFUSED(Reshaped(whole, {5, -1}), "[4, 3] cannot become [5, -1]");
  for (const DDim& dims : {DDim{-1, -1}, DDim{0, -1}, DDim{-4, -3}, DDim{13}, DDim()})
    EXPECT_THROW(Reshaped(whole, dims), EnforceNotMet) << dims;
  EXPECT_THROW(Reshaped(Select(whole, 1, 0), {2, 2}), EnforceNotMet);
  for (const auto& [axis, index] : {std::pair{2, 0}, {-3, 0}, {0, 4}, {1, -1}})
    EXPECT_THROW(Select(whole, axis, index), EnforceNotMet) << axis << ", " << index;
  EXPECT_REFUSED(Narrow(whole, 1, 2, 4), "[4, 3] has no range [2, 4) on axis 1");
  for (const auto& [axis, begin, end] : {std::tuple{2, 0, 1}, {-3, 0, 1}, {0, -1, 2}, {0, 3, 2}})
    EXPECT_THROW(Narrow(whole, axis, begin, end), EnforceNotMet) << axis << ", " << begin;
  EXPECT_THROW(Narrow(DenseTensor(), 0, 0, 0), EnforceNotMet);
}

}  // namespace
}  // namespace phi::test
