#include "kernels/gemm/batch_plan.h"

#include <algorithm>
#include <utility>

#include "phi/funcs/elementwise.h"
#include "phi/funcs/strided_copy.h"

namespace phi::gemm {
namespace {

// A launch takes about as long as copying this much.
constexpr int64_t kBytesOfALaunch = 2 << 20;
// Past this, many launches are better than so much scratch.
constexpr int64_t kMostExpandedBytes = 256 << 20;

// Axis 0 is the matrices' rows, 1 their columns, and -1 the last of the batch.
int64_t ExtentOf(const DenseTensorMeta& m, int axis) { return m.dims[m.dims.size() - 2 + axis]; }
int64_t StrideOf(const DenseTensorMeta& m, int axis) { return m.strides[m.dims.size() - 2 + axis]; }

// Whether this axis is contiguous, and the other steps over it by no more than cuBLASLt can take.
bool RunsAlong(const DenseTensorMeta& m, int axis) {
  const int64_t extent = ExtentOf(m, axis), step = StrideOf(m, 1 - axis);
  return (extent <= 1 || StrideOf(m, axis) == 1) &&
         (ExtentOf(m, 1 - axis) <= 1 || (step >= extent && step <= funcs::kMostMatrixExtent));
}

// Of two that would do, the one that the strides suggest.
bool IsTransposed(const DenseTensorMeta& m) {
  return RunsAlong(m, 0) && (!RunsAlong(m, 1) || StrideOf(m, 1) > 1);
}

DenseTensorMeta Swapped(DenseTensorMeta m) {
  const int last = m.dims.size() - 1;
  std::swap(m.dims[last - 1], m.dims[last]);
  std::swap(m.strides[last - 1], m.strides[last]);
  return m;
}

DDim BatchOf(const DenseTensorMeta& m) { return slice_ddim(m.dims, 0, m.dims.size() - 2); }

// With the whole batch's axes, and strides of 0 where it broadcasts.
DenseTensorMeta Expanded(const DenseTensorMeta& m, const DDim& batch) {
  int64_t dims[DDim::kMaxRank], strides[DDim::kMaxRank];
  const int rank = batch.size() + 2, added = rank - m.dims.size();
  for (int i = 0; i < rank; ++i) {
    dims[i] = i < batch.size() ? batch[i] : m.dims[i - added];
    const bool repeats = i < added || (i < batch.size() && m.dims[i - added] == 1);
    strides[i] = repeats ? 0 : m.strides[i - added];
  }
  return {m.dtype, DDim(dims, rank), DDim(strides, rank)};
}

// Whether one stride takes it through the whole batch.
bool AdvancesEvenly(const DenseTensorMeta& expanded) {
  int64_t next = -1;
  for (int i = expanded.dims.size() - 3; i >= 0; --i) {
    if (expanded.dims[i] == 1) continue;
    if (next >= 0 && expanded.strides[i] != next) return false;
    next = expanded.strides[i] * expanded.dims[i];
  }
  return true;
}

}  // namespace

DenseTensorMeta AsMatrices(const DenseTensorMeta& given, bool transpose, bool is_left) {
  if (given.dims.size() > 1) return transpose ? Swapped(given) : given;
  const int64_t extent = given.dims[0], stride = given.strides[0];
  if (is_left) return {given.dtype, DDim{1, extent}, DDim{extent * stride, stride}};
  return {given.dtype, DDim{extent, 1}, DDim{stride, 1}};
}

BatchPlan::BatchPlan(const DenseTensorMeta& x, const DenseTensorMeta& y)
    : batch_(funcs::BroadcastShape(BatchOf(x), BatchOf(y))) {
  const DenseTensorMeta given[] = {Expanded(x, batch_), Expanded(y, batch_)};
  for (int side = 0; side < 2; ++side) {
    operands_[side] = given[side];
    const DenseTensorMeta& own = side == 0 ? x : y;
    if (product(own.dims) > 0 && !RunsAlong(own, 0) && !RunsAlong(own, 1)) Copy(side, own);
  }
  MergeAxes();
  if (runs() == 1) return;

  // Many small products are better made one, from copies that advance evenly.
  const bool is_uneven[] = {!AdvancesEvenly(operands_[0]), !AdvancesEvenly(operands_[1])};
  double elements = 0;
  for (int side = 0; side < 2; ++side)
    elements += is_uneven[side] ? static_cast<double>(product(given[side].dims)) : 0;
  const double bytes = elements * static_cast<double>(SizeOf(x.dtype));
  // A copy starts in about half the time of a product.
  const double spared = static_cast<double>(runs() - 1) - 0.5 * (is_uneven[0] + is_uneven[1]);
  if (bytes > kMostExpandedBytes || bytes > spared * kBytesOfALaunch) return;
  for (int side = 0; side < 2; ++side) {
    if (is_uneven[side]) Copy(side, given[side]);
  }
  MergeAxes();
}

// A transposed operand stays so, which spares the copy a transposition.
void BatchPlan::Copy(int side, const DenseTensorMeta& view) {
  const bool is_transposed = StrideOf(view, 0) < StrideOf(view, 1);
  is_copied_[side] = true;
  copies_[side] = is_transposed ? Swapped(view) : view;
  const DenseTensorMeta copy(view.dtype, copies_[side].dims);
  operands_[side] = Expanded(is_transposed ? Swapped(copy) : copy, batch_);
}

size_t BatchPlan::CopyBytes(int side) const {
  return is_copied_[side] ? funcs::CopyBytesOf(copies_[side]) : 0;
}

void BatchPlan::MergeAxes() {
  const DenseTensorMeta& x = operands_[0];
  rows_ = ExtentOf(x, 0);
  axes_.clear();
  for (int i = batch_.size() - 1; i >= 0; --i) {
    const Axis axis{batch_[i], {x.strides[i], operands_[1].strides[i]}};
    if (axis.extent == 1) continue;
    if (axes_.empty()) {
      // Matrices of x that share one of y are one tall matrix.
      const bool is_one_row = rows_ == 1 && axis.strides[0] >= ExtentOf(x, 1) &&
                              axis.strides[0] <= funcs::kMostMatrixExtent &&
                              (ExtentOf(x, 1) <= 1 || StrideOf(x, 1) == 1);
      const bool continues = !IsTransposed(x) && axis.strides[0] == rows_ * StrideOf(x, 0);
      if (axis.strides[1] == 0 && (rows_ == 1 ? is_one_row : continues)) {
        if (rows_ == 1) {
          operands_[0].strides[batch_.size()] = axis.strides[0];
          operands_[0].strides[batch_.size() + 1] = 1;
        }
        rows_ *= axis.extent;
        continue;
      }
    } else if (Axis& inner = axes_.back(); axis.strides[0] == inner.extent * inner.strides[0] &&
                                           axis.strides[1] == inner.extent * inner.strides[1]) {
      inner.extent *= axis.extent;
      continue;
    }
    axes_.push_back(axis);
  }
  if (axes_.empty()) axes_.push_back({1, {0, 0}});
  int64_t matrices = 1;
  for (Axis& axis : axes_) axis.out_stride = std::exchange(matrices, matrices * axis.extent);
  // The first is each product's batch, and the others take a launch for each step.
  std::iter_swap(axes_.begin(),
                 std::max_element(axes_.begin(), axes_.end(), [](const Axis& a, const Axis& b) {
                   return a.extent < b.extent;
                 }));
}

int64_t BatchPlan::runs() const {
  int64_t count = 1;
  for (size_t i = 1; i < axes_.size(); ++i) count *= axes_[i].extent;
  return count;
}

funcs::MatrixProduct BatchPlan::Run(int64_t number, const void* x, const void* y, void* out) const {
  const DataType dtype = operands_[0].dtype;
  const auto element = static_cast<int64_t>(SizeOf(dtype));
  const auto offset_by = [&](auto stride_of) {
    int64_t offset = 0, rest = number;
    for (size_t i = 1; i < axes_.size(); rest /= axes_[i++].extent)
      offset += rest % axes_[i].extent * stride_of(axes_[i]);
    return offset;
  };
  const auto operand = [&](int side, const void* data) -> funcs::MatrixOperand {
    DenseTensorMeta m = operands_[side];
    if (side == 0) m.dims[batch_.size()] = rows_;
    const int64_t offset = offset_by([&](const Axis& axis) { return axis.strides[side]; });
    const int inner = IsTransposed(m) ? 0 : 1;
    const bool has_steps = ExtentOf(m, 1 - inner) > 1 && ExtentOf(m, inner) > 0;
    return {static_cast<const char*>(data) + offset * element, inner == 0, axes_[0].strides[side],
            has_steps ? StrideOf(m, 1 - inner) - ExtentOf(m, inner) : 0};
  };
  const int64_t columns = ExtentOf(operands_[1], 1);
  const int64_t first = offset_by([](const Axis& axis) { return axis.out_stride; });
  funcs::MatrixProduct product{dtype,
                               rows_,
                               columns,
                               ExtentOf(operands_[0], 1),
                               operand(0, x),
                               operand(1, y),
                               static_cast<char*>(out) + first * rows_ * columns * element};
  product.batch = axes_[0].extent;
  product.out_padding = (axes_[0].out_stride - 1) * rows_ * columns;
  return product;
}

}  // namespace phi::gemm
