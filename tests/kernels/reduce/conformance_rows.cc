#include "tests/conformance/row.h"
#include "tests/kernels/reduce/reference.h"
#include "tests/support/integers.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Outputs = std::vector<DenseTensor>;

// The large rows are long enough to be made in parts, and so to need scratch.
template <const char* kOp>
ConformanceRow RowFor() {
  return {[](DataType dtype, Size size) -> Example {
            const DDim dims = size == Size::kLarge ? DDim{2, 70001} : MatrixOf(size);
            return {{InputFor(kOp, dtype, dims, dims[1], 1)}, {AxesAttribute(kOp, {-1})}};
          },
          [](const Example& example, const Outputs& outputs) {
            EXPECT_TRUE(IsReduction(kOp, example.inputs[0], {1}, outputs[0]));
          }};
}

#define PHI_REDUCE_ROW(op)          \
  constexpr char op##_name[] = #op; \
  PHI_CONFORMANCE_ROW(op, TakingViews(RowFor<op##_name>(), {"x"}, /*strides_change_bits=*/true))

PHI_REDUCE_ROW(sum);
PHI_REDUCE_ROW(sum_raw);
PHI_REDUCE_ROW(mean);
PHI_REDUCE_ROW(mean_raw);
PHI_REDUCE_ROW(max);
PHI_REDUCE_ROW(max_raw);
PHI_REDUCE_ROW(min);
PHI_REDUCE_ROW(min_raw);
PHI_REDUCE_ROW(prod);
PHI_REDUCE_ROW(any);
PHI_REDUCE_ROW(any_raw);
PHI_REDUCE_ROW(all);
PHI_REDUCE_ROW(all_raw);
PHI_REDUCE_ROW(argmax);
PHI_REDUCE_ROW(argmin);

Example SegmentMean(DataType dtype, Size size) {
  const DDim dims = size == Size::kLarge ? DDim{600, 200} : MatrixOf(size);
  std::vector<int> offsets = {0};
  while (offsets.back() < dims[0]) {
    const int length = size == Size::kLarge ? 150 : 1;
    offsets.push_back(offsets.back() + length);
  }
  return {
      {RandomTensor(dtype, dims, 1), HostTensor({static_cast<int64_t>(offsets.size())}, offsets)},
      {}};
}
void ExpectSegmentMean(const Example& example, const Outputs& outputs) {
  EXPECT_TRUE(IsSegmentMean(outputs[0], example.inputs[0], example.inputs[1]));
}

Example Cumsum(DataType dtype, Size size) {
  return {{RandomTensor(dtype, MatrixOf(size), 1, -1, 40)}, {}};
}
void ExpectCumsum(const Example& example, const Outputs& outputs) {
  const DenseTensor& x = example.inputs[0];
  EXPECT_EQ(AsIntegers(outputs[0]),
            RunningSums(AsIntegers(x), x.dtype(), x.dims(), 1, false, false));
}

PHI_CONFORMANCE_ROW(segment_mean, SegmentMean, ExpectSegmentMean);
PHI_CONFORMANCE_ROW(cumsum, TakingViews({Cumsum, ExpectCumsum}, {"x"}));

}  // namespace
}  // namespace phi::test
