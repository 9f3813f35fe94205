#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using testing::ElementsAre;

class OpHandle : public testing::Test {
 protected:
  const CPUContext ctx;
  const Op axpy = FindOp("test_axpy");
  DenseTensor x = HostTensor<float>({2}, {1, 2});
  DenseTensor out;
};

TEST_F(OpHandle, FillsInDefaultsAndAbsentInputs) {
  axpy(ctx, {x}, {2}, {&out});
  EXPECT_THAT(AsDoubles(out), ElementsAre(2.5, 4.5));
  axpy(ctx, {std::vector<const DenseTensor*>{&x, &x}, x}, {{"shift", 0.F}, {"a", 3.0}}, {&out});
  EXPECT_THAT(AsDoubles(out), ElementsAre(7, 14));
  FindOp("test_axpy_alias")(ctx, {x, none}, {1, {"shift", 1.F}}, {&out});
  EXPECT_THAT(AsDoubles(out), ElementsAre(2, 3));
}

TEST_F(OpHandle, TakesAListOfAnyLength) {
  for (const int count : {7, 8, 9, 40}) {
    axpy(ctx, {std::vector<const DenseTensor*>(count, &x), x}, {1, 0.F}, {&out});
    EXPECT_THAT(AsDoubles(out), ElementsAre(count + 1, 2 * count + 2));
  }
}

TEST_F(OpHandle, PicksTheKernelByAnInputOrAnAttribute) {
  axpy(ctx, {HostTensor<double>({1}, {1})}, {1}, {&out});
  EXPECT_EQ(out.dtype(), DataType::FLOAT64);
  FindOp("test_fill")(ctx, {}, {std::vector<int>{2}, DataType::INT64}, {&out});
  EXPECT_THAT(AsDoubles(out), ElementsAre(8, 8));
  EXPECT_REFUSED(axpy(ctx, {HostTensor<int>({1}, {1})}, {1}, {&out}), "xs is int32", "float64");
}

TEST_F(OpHandle, NamesWhatIsWrongWithTheCall) {
  EXPECT_REFUSED(FindOp("test_axpi"), "\"test_axpi\"", "test_axpy");
  EXPECT_REFUSED(axpy(ctx, {}, {1}, {&out}), "test_axpy: input xs is missing");
  EXPECT_REFUSED(axpy(ctx, {x, x, x}, {1}, {&out}), "2 inputs (xs, bias)", "given 3");
  EXPECT_REFUSED(axpy(ctx, {x, std::vector<const DenseTensor*>{&x, &x}}, {1}, {&out}),
                 "bias takes one");
  EXPECT_REFUSED(axpy(ctx, {x}, {}, {&out}), "attribute a is missing");
  EXPECT_REFUSED(axpy(ctx, {x}, {1, true}, {&out}), "shift must be of type float", "bool");
  EXPECT_REFUSED(axpy(ctx, {x}, {{"b", 1}}, {&out}), "\"b\"", "a, shift");
  EXPECT_REFUSED(axpy(ctx, {x}, {1, {"a", 1}}, {&out}), "a was given twice");
  EXPECT_REFUSED(axpy(ctx, {x}, {{"a", 1}, 1.F}, {&out}), "follows a named one");
  EXPECT_REFUSED(axpy(ctx, {x}, {1}, {}), "output out is missing");
  EXPECT_FALSE(out.IsInitialized());
}

TEST_F(OpHandle, AnOutputMayBeOnlyTheInputItsSchemaNames) {
  axpy(ctx, {x}, {2, 0.F}, {&x});
  EXPECT_THAT(AsDoubles(x), ElementsAre(2, 4));
  DenseTensor bias = HostTensor<float>({2}, {0, 0});
  EXPECT_REFUSED(axpy(ctx, {x, bias}, {1}, {&bias}), "out must not overlap bias");
  const DenseTensor whole = HostTensor<float>({3}, {1, 2, 3});
  DenseTensor shifted = whole.Slice(1, 3);
  EXPECT_REFUSED(axpy(ctx, {whole.Slice(0, 2)}, {1}, {&shifted}), "out must not overlap xs");
  EXPECT_THAT(AsDoubles(whole), ElementsAre(1, 2, 3));
}

TEST_F(OpHandle, OneCallChecksAKernelsArgumentsAndAllocatesItsOutputs) {
  const Op slots = FindOp("test_slots");
  slots(ctx, {x, std::vector<const DenseTensor*>{&x, &x}}, {}, {&out});
  EXPECT_EQ(out.dims(), DDim{2});
  EXPECT_TRUE(out.IsInitialized());
  slots(ctx, {x}, {}, {&out});
  EXPECT_EQ(out.dims(), DDim{0});
  EXPECT_REFUSED(slots(ctx, {x}, {}, {&x}), "total and x must be different");
}

TEST_F(OpHandle, AnswersQueriesWithoutMemory) {
  const DenseTensor shape_only(DenseTensorMeta(DataType::FLOAT64, {5, 6}));
  const std::vector<DenseTensorMeta> outputs = axpy.InferMeta({shape_only}, {1});
  ASSERT_EQ(outputs.size(), 1);
  EXPECT_EQ(outputs[0].dims, DDim({5, 6}));
  EXPECT_EQ(outputs[0].dtype, DataType::FLOAT64);
  EXPECT_EQ(axpy.WorkspaceBytes(ctx, {shape_only}, {1}), 20);
  EXPECT_THAT(ListOps(), testing::IsSupersetOf({"test_axpy", "test_fill"}));
  EXPECT_THAT(ListOps(), testing::Not(testing::Contains("test_bare")));
}

}  // namespace
}  // namespace phi::test
