// matmul and fc. Each describes its operands to funcs::Multiply, which runs cuBLASLt on the GPU and
// Eigen on the CPU.
#include "phi/kernels/matmul_kernel.h"

#include <algorithm>

#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/elementwise.h"
#include "phi/funcs/matrix_product.h"
#include "phi/primitives/broadcast_config.h"

namespace phi {
namespace {

// An operand of matmul, as a batch of matrices.
struct Matrices {
  // A vector is one row on the left, and one column on the right.
  Matrices(const DDim& dims, bool transpose, bool is_left)
      : batch(slice_ddim(dims, 0, dims.size() < 2 ? 0 : dims.size() - 2)),
        is_transposed(transpose && dims.size() > 1) {
    const int last = dims.size() - 1;
    const bool sums_along_last = last == 0 || is_left != is_transposed;
    depth = dims[sums_along_last ? last : last - 1];
    if (last > 0) kept = dims[sums_along_last ? last - 1 : last];
  }

  DDim batch;
  bool is_transposed;
  int64_t depth;
  int64_t kept = 1;  // the output's rows, or its columns
};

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

void MatmulInferMeta(const MetaTensor& x, const MetaTensor& y, bool transpose_x, bool transpose_y,
                     MetaTensor* out) {
  const ArgumentChecks check("matmul");
  CheckOperand(check, "x", x, kFloatDataTypes);
  CheckOperand(check, "y", y, {x.dtype()});
  const Matrices left(x.dims(), transpose_x, true), right(y.dims(), transpose_y, false);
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

namespace {

// Maps the number of one of the output's matrices to that of an operand's.
kps::details::BroadcastConfig BatchMap(const DDim& batch, const DDim& out_batch) {
  int64_t in[DDim::kMaxRank] = {}, out[DDim::kMaxRank] = {};
  for (int i = 0; i < out_batch.size(); ++i) {
    in[i] = i < batch.size() ? batch[batch.size() - 1 - i] : 1;
    out[i] = out_batch[out_batch.size() - 1 - i];
  }
  return {out, in, out_batch.size()};
}

}  // namespace

template <typename T, typename Context>
void MatmulKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& y, bool transpose_x,
                  bool transpose_y, DenseTensor* out) {
  PHI_OPEN_KERNEL(matmul, T, MatmulInferMeta, ctx, x, y, transpose_x, transpose_y, out);
  if (out->numel() == 0) return;

  const Matrices left(x.dims(), transpose_x, true), right(y.dims(), transpose_y, false);
  const DDim batch = slice_ddim(out->dims(), 0, std::max(left.batch.size(), right.batch.size()));
  const auto x_map = BatchMap(left.batch, batch), y_map = BatchMap(right.batch, batch);
  const int64_t x_size = left.kept * left.depth, y_size = right.kept * right.depth;
  // One product for each run of matrices over which both operands advance evenly.
  for (int64_t done = 0, total = product(batch); done < total;) {
    const auto x_run = x_map.RunAt(done), y_run = y_map.RunAt(done);
    const int64_t count = std::min({x_run.length, y_run.length, total - done});
    funcs::MatrixProduct run{
        kDataTypeOf<T>,
        left.kept,
        right.kept,
        left.depth,
        {x.data<T>() + x_run.offset * x_size, left.is_transposed, x_map.step() * x_size},
        {y.data<T>() + y_run.offset * y_size, right.is_transposed, y_map.step() * y_size},
        out->data<T>() + done * left.kept * right.kept};
    const bool is_one_tall_matrix = y_map.step() == 0 && x_map.step() == 1 && !left.is_transposed;
    (is_one_tall_matrix ? run.rows : run.batch) *= count;
    funcs::Multiply(ctx, run);
    done += count;
  }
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
