#include <algorithm>

#include "kernels/gemm/matmul.h"
#include "phi/core/argument_checks.h"
#include "phi/core/op_registry.h"
#include "phi/funcs/elementwise.h"
#include "phi/kernels/matmul_kernel.h"

namespace phi {
namespace {

void CheckOperand(const ArgumentChecks& check, const char* name, const MetaTensor& tensor,
                  ArrayView<DataType> dtypes) {
  check.Dtype(name, tensor, dtypes);
  check.That(tensor.dims().size() > 0, "%s must have an axis, but has shape %s", name,
             tensor.dims());
  check.Contiguous(name, tensor);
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

}  // namespace

funcs::Activation gemm::ActivationNamed(const std::string& name) {
  if (name == "relu") return funcs::Activation::kRelu;
  if (name == "gelu") return funcs::Activation::kGelu;
  if (name == "gelu_tanh") return funcs::Activation::kGeluTanh;
  ArgumentChecks("fc").That(
      name.empty(), R"(activation_type must be "", "relu", "gelu" or "gelu_tanh", but is "%s")",
      name);
  return funcs::Activation::kNone;
}

void MatmulInferMeta(const MetaTensor& x, const MetaTensor& y, bool transpose_x, bool transpose_y,
                     MetaTensor* out) {
  const ArgumentChecks check("matmul");
  CheckOperand(check, "x", x, kFloatDataTypes);
  CheckOperand(check, "y", y, {x.dtype()});
  const gemm::Matrices left(x.dims(), transpose_x, true), right(y.dims(), transpose_y, false);
  check.That(
      left.depth == right.depth,
      "x must have as many columns as y has rows, but has %d against %d, in shapes %s and %s",
      left.depth, right.depth, x.dims(), y.dims());
  CheckExtents(check, left.kept, left.depth, right.kept);
  const DDim batch = funcs::BroadcastShape(left.batch, right.batch);
  check.That(batch.size() >= 0, "the batch axes of x and y must broadcast, but are %s and %s",
             left.batch, right.batch);
  std::vector<int64_t> extents = vectorize(batch);
  if (x.dims().size() > 1) extents.push_back(left.kept);
  if (y.dims().size() > 1) extents.push_back(right.kept);
  check.SetOutputs({{"out", out, x.dtype(), make_ddim(extents)}});
}

void FCInferMeta(const MetaTensor& input, const MetaTensor& w, const MetaTensor& bias,
                 int in_num_col_dims, const std::string& activation_type, bool padding_weights,
                 MetaTensor* out) {
  const ArgumentChecks check("fc");
  CheckOperand(check, "input", input, kFloatDataTypes);
  CheckOperand(check, "w", w, {input.dtype()});
  check.Rank("w", w, 2);
  const int rank = input.dims().size();
  check.That(in_num_col_dims >= 1 && in_num_col_dims < rank,
             "in_num_col_dims must be in [1, %d) for input of shape %s, but is %d", rank,
             input.dims(), in_num_col_dims);
  gemm::ActivationNamed(activation_type);

  const int padding = padding_weights ? gemm::kWeightPadding : 0;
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

}  // namespace phi

// clang-format off
PD_REGISTER_OP(matmul)
    .Doc("The matrix product, as in NumPy, summed in float32 or wider. On the GPU it needs cuBLASLt.")
    .Input("x", "[..., M, K], or a vector [K].")
    .Input("y", "[..., K, N], or a vector [K]. The leading axes broadcast with x's.")
    .Attr("transpose_x", false, "Swaps x's last two axes first.")
    .Attr("transpose_y", false, "Swaps y's last two axes first.")
    .Output("out", "[..., M, N], less the axis of a vector.")
    .InferMeta<phi::MatmulInferMeta>().Workspace(phi::Scratch);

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
