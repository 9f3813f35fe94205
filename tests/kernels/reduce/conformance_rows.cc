#include "tests/conformance/row.h"
#include "tests/kernels/reduce/reference.h"

namespace phi::test {
namespace {

// The large rows are long enough to be made in parts, and so to need scratch.
template <const char* kOp>
ConformanceRow RowFor() {
  return {[](DataType dtype, Size size) -> Example {
            const DDim dims = size == Size::kLarge ? DDim{2, 70001} : MatrixOf(size);
            return {{InputFor(kOp, dtype, dims, dims[1], 1)}, {AxesAttribute(kOp, {-1})}};
          },
          [](const Example& example, const std::vector<DenseTensor>& outputs) {
            EXPECT_TRUE(IsReduction(kOp, example.inputs[0], {1}, outputs[0]));
          }};
}

#define PHI_REDUCE_ROW(op)          \
  constexpr char op##_name[] = #op; \
  PHI_CONFORMANCE_ROW(op, RowFor<op##_name>())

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

}  // namespace
}  // namespace phi::test
