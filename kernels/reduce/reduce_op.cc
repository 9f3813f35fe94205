#include <algorithm>

#include "kernels/reduce/axes.h"
#include "kernels/reduce/element_types.h"
#include "phi/core/argument_checks.h"
#include "phi/core/op_registry.h"
#include "phi/funcs/reduce.h"
#include "phi/funcs/strided_copy.h"
#include "phi/kernels/arg_min_max_kernel.h"
#include "phi/kernels/reduce_kernel.h"

namespace phi {
namespace {

using reduce::Axes;

bool IsFloat(DataType dtype) {
  return std::count(std::begin(kFloatDataTypes), std::end(kFloatDataTypes), dtype) > 0;
}

// The checks on one call's x and axes.
class Reduction {
 public:
  Reduction(const char* op, const MetaTensor& x, ArrayView<DataType> dtypes, const Axes& axes)
      : check_(op), x_(x), axes_(axes.Of(op, x.dims())) {
    check_.Dtype("x", x, dtypes);
  }

  int64_t length() const { return funcs::ReduceShape(x_.dims(), axes_).length(); }

  const Reduction& NeedsElements() const {
    check_.That(x_.numel() > 0 || length() > 0,
                "x must have elements along the reduced axes, but has shape %s", x_.dims());
    return *this;
  }

  void Gives(DataType dtype, bool keep_dim, MetaTensor* out) const {
    int64_t extents[DDim::kMaxRank];
    int rank = 0;
    for (int axis = 0; axis < x_.dims().size(); ++axis) {
      if (keep_dim || !axes_[axis]) extents[rank++] = axes_[axis] ? 1 : x_.dims()[axis];
    }
    check_.SetOutputs({{"out", out, dtype, DDim(extents, rank)}});
  }

 private:
  ArgumentChecks check_;
  const MetaTensor& x_;
  funcs::AxisSet axes_;
};

void InferSum(const char* op, const MetaTensor& x, const Axes& axes, bool keep_dim,
              DataType out_dtype, MetaTensor* out) {
  const Reduction sum(op, x, kDataTypes<PHI_SUM_TYPES>, axes);
  if (out_dtype == DataType::UNDEFINED)
    out_dtype = IsFloat(x.dtype()) ? x.dtype() : DataType::INT64;
  ArgumentChecks(op).Dtype("out_dtype", out_dtype, kDataTypes<PHI_SUM_TYPES>);
  sum.Gives(out_dtype, keep_dim, out);
}

void InferMean(const char* op, const MetaTensor& x, const Axes& axes, bool keep_dim,
               MetaTensor* out) {
  const Reduction mean(op, x, kDataTypes<PHI_MEAN_TYPES>, axes);
  if (!IsFloat(x.dtype())) mean.NeedsElements();  // it has no NaN to give
  mean.Gives(x.dtype(), keep_dim, out);
}

template <typename... Types>
void InferExtreme(const char* op, const MetaTensor& x, const Axes& axes, bool keep_dim,
                  MetaTensor* out) {
  Reduction(op, x, kDataTypes<Types...>, axes).NeedsElements().Gives(x.dtype(), keep_dim, out);
}

void InferLogical(const char* op, const MetaTensor& x, const Axes& axes, bool keep_dim,
                  MetaTensor* out) {
  Reduction(op, x, kDataTypes<PHI_LOGICAL_TYPES>, axes).Gives(DataType::BOOL, keep_dim, out);
}

void InferArg(const char* op, const MetaTensor& x, const Scalar& axis, bool keepdims, bool flatten,
              DataType dtype, MetaTensor* out) {
  const ArgumentChecks check(op);
  const Reduction search(op, x, kDataTypes<PHI_ARG_TYPES>, {axis, flatten});
  if (dtype == DataType::UNDEFINED) dtype = DataType::INT64;
  check.Dtype("dtype", dtype, {DataType::INT32, DataType::INT64});
  check.That(dtype == DataType::INT64 || search.length() <= INT32_MAX,
             "dtype must be int64 to search %d elements, but is int32", search.length());
  search.NeedsElements().Gives(dtype, keepdims, out);
}

// Every op's first attribute is its axes, and the one at kIsAll, if any, asks for them all.
template <typename Listed, int kIsAll = -1, bool kMayConvert = false>
size_t Scratch(const KernelContext& call) {
  const DenseTensor& x = call.InputAt(0);
  const Axes axes(call.AttrAt<Listed>(0), kIsAll >= 0 && call.AttrAt<bool>(kIsAll));
  const bool is_flat_search = std::is_same_v<Listed, Scalar> && reduce::IsFlatView(x, axes);
  const funcs::ReduceShape shape =
      is_flat_search ? reduce::FlatShapeOf(x) : reduce::ShapeOf(x, axes);
  const auto& ctx = call.GetDeviceContext<DeviceContext>();
  const DataType out = call.MutableOutputAt(0)->dtype();
  const size_t total_bytes = IsFloat(out) ? std::max(SizeOf(out), sizeof(float)) : 16;
  const size_t direct = funcs::ReduceScratchBytes(ctx, shape, x.dtype(), total_bytes);
  if (is_flat_search) return direct + funcs::CopyBytesOf(x.meta());
  if (!kMayConvert || out == x.dtype()) return direct;
  return std::max(direct, funcs::ReduceScratchBytes(ctx, shape, out, total_bytes, true));
}

// A mean of floats is planned like their sum, but has GuardedTotals.
template <int kIsAll>
size_t MeanScratch(const KernelContext& call) {
  return Scratch<IntArray, kIsAll>(call) * (IsFloat(call.InputAt(0).dtype()) ? 2 : 1);
}

OpSchemaBuilder& WithInput(OpSchemaBuilder& op) { return op.Input("x", "Any shape and strides."); }

template <typename List>
OpSchemaBuilder& WithDims(OpSchemaBuilder& op) {
  return op.With(WithInput)
      .Attr("dims", List(), "The axes to reduce; all of them if it is empty.")
      .Output("out", "Shaped like x, less the reduced axes.")
      .Workspace(Scratch<List>);
}

OpSchemaBuilder& WithKeepDim(OpSchemaBuilder& op) {
  return op.Attr("keep_dim", false, "Keeps each reduced axis, with extent 1.");
}

OpSchemaBuilder& WithOutDtype(OpSchemaBuilder& op) {
  return op.DtypeVaries().Attr(
      "out_dtype", DataType::UNDEFINED,
      "Each element is converted to it first. By default int64 for bool and integers, and "
      "otherwise x's dtype.");
}

template <typename List = IntArray>
OpSchemaBuilder& Plain(OpSchemaBuilder& op) {
  return op.With(WithDims<List>).With(WithKeepDim);
}

template <typename List = IntArray>
OpSchemaBuilder& Raw(OpSchemaBuilder& op) {
  return op.With(Plain<List>)
      .Attr("reduce_all", false, "Reduces every axis, whatever dims lists.")
      .Workspace(Scratch<List, 2>);
}

OpSchemaBuilder& Search(OpSchemaBuilder& op) {
  return op.With(WithInput)
      .RequiredAttr<Scalar>("axis", "The axis to search. It must be in range even with flatten.")
      .Attr("keepdims", false, "Keeps each searched axis, with extent 1.")
      .Attr("flatten", false, "Searches all of x, and gives a flat index.")
      .Attr("dtype", DataType::INT64, "int32 or int64.")
      .Output("out", "Shaped like x, less the searched axes.")
      .DtypeVaries()
      .Workspace(Scratch<Scalar, 2>);
}

}  // namespace

void SumInferMeta(const MetaTensor& x, const IntArray& dims, DataType out_dtype, bool keep_dim,
                  MetaTensor* out) {
  InferSum("sum", x, dims, keep_dim, out_dtype, out);
}

void SumRawInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim, bool reduce_all,
                     DataType out_dtype, MetaTensor* out) {
  InferSum("sum_raw", x, {dims, reduce_all}, keep_dim, out_dtype, out);
}

void ProdInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim, bool reduce_all,
                   MetaTensor* out) {
  Reduction("prod", x, kDataTypes<PHI_PROD_TYPES>, {dims, reduce_all})
      .Gives(x.dtype(), keep_dim, out);
}

void MeanInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim, MetaTensor* out) {
  InferMean("mean", x, dims, keep_dim, out);
}

void MeanRawInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim, bool reduce_all,
                      MetaTensor* out) {
  InferMean("mean_raw", x, {dims, reduce_all}, keep_dim, out);
}

void MaxInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim, MetaTensor* out) {
  InferExtreme<PHI_MAX_TYPES>("max", x, dims, keep_dim, out);
}

void MaxRawInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim, bool reduce_all,
                     MetaTensor* out) {
  InferExtreme<PHI_MAX_TYPES>("max_raw", x, {dims, reduce_all}, keep_dim, out);
}

void MinInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim, MetaTensor* out) {
  InferExtreme<PHI_MIN_TYPES>("min", x, dims, keep_dim, out);
}

void MinRawInferMeta(const MetaTensor& x, const IntArray& dims, bool keep_dim, bool reduce_all,
                     MetaTensor* out) {
  InferExtreme<PHI_MIN_TYPES>("min_raw", x, {dims, reduce_all}, keep_dim, out);
}

void AnyInferMeta(const MetaTensor& x, const std::vector<int64_t>& dims, bool keep_dim,
                  MetaTensor* out) {
  InferLogical("any", x, dims, keep_dim, out);
}

void AnyRawInferMeta(const MetaTensor& x, const std::vector<int64_t>& dims, bool keep_dim,
                     bool reduce_all, MetaTensor* out) {
  InferLogical("any_raw", x, {dims, reduce_all}, keep_dim, out);
}

void AllInferMeta(const MetaTensor& x, const std::vector<int64_t>& dims, bool keep_dim,
                  MetaTensor* out) {
  InferLogical("all", x, dims, keep_dim, out);
}

void AllRawInferMeta(const MetaTensor& x, const std::vector<int64_t>& dims, bool keep_dim,
                     bool reduce_all, MetaTensor* out) {
  InferLogical("all_raw", x, {dims, reduce_all}, keep_dim, out);
}

void ArgMaxInferMeta(const MetaTensor& x, const Scalar& axis, bool keepdims, bool flatten,
                     DataType dtype, MetaTensor* out) {
  InferArg("argmax", x, axis, keepdims, flatten, dtype, out);
}

void ArgMinInferMeta(const MetaTensor& x, const Scalar& axis, bool keepdims, bool flatten,
                     DataType dtype, MetaTensor* out) {
  InferArg("argmin", x, axis, keepdims, flatten, dtype, out);
}

}  // namespace phi

// clang-format off
PD_REGISTER_OP(sum)
    .Doc("The sum. Narrow floats add up in float32, and integers wrap around. Of nothing it is 0.")
    .With(phi::WithDims<phi::IntArray>).With(phi::WithOutDtype).With(phi::WithKeepDim)
    .InferMeta<phi::SumInferMeta>().Workspace(phi::Scratch<phi::IntArray, -1, true>);
PD_REGISTER_OP(sum_raw)
    .Doc("sum, with reduce_all.")
    .With(phi::Raw).With(phi::WithOutDtype)
    .InferMeta<phi::SumRawInferMeta>().Workspace(phi::Scratch<phi::IntArray, 2, true>);

PD_REGISTER_OP(mean)
    .Doc("The sum, divided by the count. Of integers it is exact, and rounds toward zero. Of "
         "bools it is true if any is. Of nothing it is NaN, or an error for integers.")
    .With(phi::Plain).InferMeta<phi::MeanInferMeta>().Workspace(phi::MeanScratch<-1>);
PD_REGISTER_OP(mean_raw)
    .Doc("mean, with reduce_all.")
    .With(phi::Raw).InferMeta<phi::MeanRawInferMeta>().Workspace(phi::MeanScratch<2>);

PD_REGISTER_OP(max)
    .Doc("The largest element, or NaN if there is one. Of nothing it is an error.")
    .With(phi::Plain).InferMeta<phi::MaxInferMeta>();
PD_REGISTER_OP(max_raw)
    .Doc("max, with reduce_all.").With(phi::Raw).InferMeta<phi::MaxRawInferMeta>();

PD_REGISTER_OP(min)
    .Doc("The smallest element, or NaN if there is one. Of nothing it is an error.")
    .With(phi::Plain).InferMeta<phi::MinInferMeta>();
PD_REGISTER_OP(min_raw)
    .Doc("min, with reduce_all.").With(phi::Raw).InferMeta<phi::MinRawInferMeta>();

PD_REGISTER_OP(prod)
    .Doc("The product. Integers wrap around. Of nothing it is 1.")
    .With(phi::Raw).InferMeta<phi::ProdInferMeta>();

PD_REGISTER_OP(any)
    .Doc("Whether some element is not zero. NaN is not zero.")
    .With(phi::Plain<std::vector<int64_t>>).Dtype(phi::DataType::BOOL)
    .InferMeta<phi::AnyInferMeta>();
PD_REGISTER_OP(any_raw)
    .Doc("any, with reduce_all.")
    .With(phi::Raw<std::vector<int64_t>>).Dtype(phi::DataType::BOOL)
    .InferMeta<phi::AnyRawInferMeta>();

PD_REGISTER_OP(all)
    .Doc("Whether no element is zero.")
    .With(phi::Plain<std::vector<int64_t>>).Dtype(phi::DataType::BOOL)
    .InferMeta<phi::AllInferMeta>();
PD_REGISTER_OP(all_raw)
    .Doc("all, with reduce_all.")
    .With(phi::Raw<std::vector<int64_t>>).Dtype(phi::DataType::BOOL)
    .InferMeta<phi::AllRawInferMeta>();

PD_REGISTER_OP(argmax)
    .Doc("The index of the first largest element, or of the first NaN. Of nothing it is an error.")
    .With(phi::Search).InferMeta<phi::ArgMaxInferMeta>();
PD_REGISTER_OP(argmin)
    .Doc("The index of the first smallest element, or of the first NaN. Of nothing it is an error.")
    .With(phi::Search).InferMeta<phi::ArgMinInferMeta>();
// clang-format on
