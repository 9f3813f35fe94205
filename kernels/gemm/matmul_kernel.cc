// matmul and fc. Each describes its operands to funcs::Multiply, which runs cuBLASLt on the GPU and
// Eigen on the CPU.
#include "phi/kernels/matmul_kernel.h"

#include <algorithm>

#include "kernels/gemm/batch_plan.h"
#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/elementwise.h"
#include "phi/funcs/matrix_product.h"
#include "phi/funcs/strided_copy.h"

namespace phi {
namespace {

// With padding_weights, w has this many more rows and columns, which are ignored.
inline constexpr int kWeightPadding = 4;

// Throws for an unknown name.
funcs::Activation ActivationNamed(const std::string& name) {
  if (name == "relu") return funcs::Activation::kRelu;
  if (name == "gelu") return funcs::Activation::kGelu;
  if (name == "gelu_tanh") return funcs::Activation::kGeluTanh;
  ArgumentChecks("fc").That(
      name.empty(), R"(activation_type must be "", "relu", "gelu" or "gelu_tanh", but is "%s")",
      name);
  return funcs::Activation::kNone;
}

void CheckOperand(const ArgumentChecks& check, const char* name, const MetaTensor& tensor,
                  ArrayView<DataType> dtypes) {
  check.Dtype(name, tensor, dtypes);
  check.That(tensor.dims().size() > 0, "%s must have an axis, but has shape %s", name,
             tensor.dims());
}

void CheckExtents(const ArgumentChecks& check, int64_t rows, int64_t depth, int64_t columns) {
  check.That(
      std::max({rows, depth, columns}) <= funcs::kMostMatrixExtent,
      "a matrix must have fewer than 2^31 rows and columns, but they are [%d, %d] and [%d, %d]",
      rows, depth, depth, columns);
}

size_t Scratch(const KernelContext& call) {
  return funcs::MultiplyScratchBytes(call.GetDeviceContext<DeviceContext>());
}

gemm::BatchPlan PlanOf(const DenseTensor& x, const DenseTensor& y, bool transpose_x,
                       bool transpose_y) {
  return {gemm::AsMatrices(x.meta(), transpose_x, true),
          gemm::AsMatrices(y.meta(), transpose_y, false)};
}

size_t MatmulScratch(const KernelContext& call) {
  if (call.MutableOutputAt(0)->numel() == 0) return Scratch(call);
  return Scratch(call) +
         PlanOf(call.InputAt(0), call.InputAt(1), call.AttrAt<bool>(0), call.AttrAt<bool>(1))
             .copy_bytes();
}

}  // namespace

void MatmulInferMeta(const MetaTensor& x, const MetaTensor& y, bool transpose_x, bool transpose_y,
                     MetaTensor* out) {
  const ArgumentChecks check("matmul");
  CheckOperand(check, "x", x, kFloatDataTypes);
  CheckOperand(check, "y", y, {x.dtype()});
  const DDim left = gemm::AsMatrices(x.tensor().meta(), transpose_x, true).dims;
  const DDim right = gemm::AsMatrices(y.tensor().meta(), transpose_y, false).dims;
  const int64_t rows = left[left.size() - 2], depth = left[left.size() - 1];
  const int64_t y_rows = right[right.size() - 2], columns = right[right.size() - 1];
  check.That(
      depth == y_rows,
      "x must have as many columns as y has rows, but has %d against %d, in shapes %s and %s",
      depth, y_rows, x.dims(), y.dims());
  CheckExtents(check, rows, depth, columns);
  const DDim x_batch = slice_ddim(left, 0, left.size() - 2),
             y_batch = slice_ddim(right, 0, right.size() - 2);
  const DDim batch = funcs::BroadcastShape(x_batch, y_batch);
  check.That(batch.size() >= 0, "the batch axes of x and y must broadcast, but are %s and %s",
             x_batch, y_batch);
  std::vector<int64_t> extents = vectorize(batch);
  if (x.dims().size() > 1) extents.push_back(rows);
  if (y.dims().size() > 1) extents.push_back(columns);
  check.SetOutputs({{"out", out, x.dtype(), make_ddim(extents)}});
}

void FCInferMeta(const MetaTensor& input, const MetaTensor& w, const MetaTensor& bias,
                 int in_num_col_dims, const std::string& activation_type, bool padding_weights,
                 MetaTensor* out) {
  const ArgumentChecks check("fc");
  CheckOperand(check, "input", input, kFloatDataTypes);
  CheckOperand(check, "w", w, {input.dtype()});
  check.Contiguous("input", input);
  check.Contiguous("w", w);
  check.Rank("w", w, 2);
  const int rank = input.dims().size();
  check.That(in_num_col_dims >= 1 && in_num_col_dims < rank,
             "in_num_col_dims must be in [1, %d) for input of shape %s, but is %d", rank,
             input.dims(), in_num_col_dims);
  ActivationNamed(activation_type);

  const int padding = padding_weights ? kWeightPadding : 0;
  const int64_t depth = product(slice_ddim(input.dims(), in_num_col_dims, rank));
  const int64_t columns = w.dims()[1] - padding;
  check.That(w.dims()[0] == depth + padding && columns >= 0,
             "w must have a row for each of input's %d columns%s, but has shape %s", depth,
             padding_weights ? ", and 4 more rows and columns" : "", w.dims());
  CheckExtents(check, 1, depth, w.dims()[1]);
  check.Dtype("bias", bias, {input.dtype()});
  check.That(!bias || bias.numel() == columns,
             "bias must have one value for each of %d columns, but has shape %s", columns,
             bias ? bias.dims() : DDim());
  check.Contiguous("bias", bias);

  DDim dims = slice_ddim(input.dims(), 0, in_num_col_dims + 1);
  dims[in_num_col_dims] = columns;
  check.SetOutputs({{"out", out, input.dtype(), dims}});
}

template <typename T, typename Context>
void MatmulKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& y, bool transpose_x,
                  bool transpose_y, DenseTensor* out) {
  PHI_OPEN_KERNEL(matmul, T, MatmulInferMeta, ctx, x, y, transpose_x, transpose_y, out);
  if (out->numel() == 0) return;

  const gemm::BatchPlan plan = PlanOf(x, y, transpose_x, transpose_y);
  const void* operands[] = {x.data(), y.data()};
  const auto multiply = [&](const Context& on) {
    for (int64_t run = 0; run < plan.runs(); ++run)
      funcs::Multiply(on, plan.Run(run, operands[0], operands[1], out->data()));
  };
  if (plan.copy_bytes() == 0) return multiply(ctx);

  const funcs::CopiesInScratch scratch(ctx, plan.copy_bytes(), funcs::MultiplyScratchBytes(ctx));
  for (int side = 0; side < 2; ++side) {
    if (plan.is_copied(side))
      operands[side] = scratch.Copy(operands[side], plan.copy_of(side), plan.copy_offset(side));
  }
  multiply(scratch.rest());
}

template <typename T, typename Context>
void fusion::FCKernel(const Context& ctx, const DenseTensor& input, const DenseTensor& w,
                      const optional<DenseTensor>& bias, int in_num_col_dims,
                      const std::string& activation_type, bool padding_weights, DenseTensor* out) {
  PHI_OPEN_KERNEL(fc, T, FCInferMeta, ctx, input, w, bias, in_num_col_dims, activation_type,
                  padding_weights, out);

  const int padding = padding_weights ? kWeightPadding : 0;
  funcs::Multiply(ctx, {kDataTypeOf<T>,
                        product(slice_ddim(input.dims(), 0, in_num_col_dims)),
                        w.dims()[1] - padding,
                        w.dims()[0] - padding,
                        {input.data()},
                        {w.data(), false, 0, padding},
                        out->data(),
                        bias ? bias->data() : nullptr,
                        ActivationNamed(activation_type)});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(matmul, phi::MatmulKernel, PHI_FLOAT_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(fc, phi::fusion::FCKernel, PHI_FLOAT_TYPES) {}

// clang-format off
PD_REGISTER_OP(matmul)
    .Doc("The matrix product, as in NumPy, summed in float32 or wider. On the GPU it needs cuBLASLt.")
    .Input("x", "[..., M, K], or a vector [K]. Any strides.")
    .Input("y", "[..., K, N], or a vector [K]. The leading axes broadcast with x's. Any strides.")
    .Attr("transpose_x", false, "Swaps x's last two axes first.")
    .Attr("transpose_y", false, "Swaps y's last two axes first.")
    .Output("out", "[..., M, N], less the axis of a vector.")
    .InferMeta<phi::MatmulInferMeta>().Workspace(phi::MatmulScratch);

PD_REGISTER_OP(fc)
    .Doc("activation(input . w + bias). On the GPU it needs cuBLASLt.")
    .Input("input", "Its first in_num_col_dims axes are rows, and the others hold K values.")
    .Input("w", "[K, M].")
    .Input("bias", "M values.").Optional()
    .Attr("in_num_col_dims", 1, "How many of input's axes are rows.")
    .Attr("activation_type", "", R"("", "relu", "gelu" (the erf form) or "gelu_tanh".)")
    .Attr("padding_weights", false, "w is stored as [K + 4, M + 4].")
    .Output("out", "The row axes of input, and then M.")
    .InferMeta<phi::FCInferMeta>().Workspace(phi::Scratch);
// clang-format on
