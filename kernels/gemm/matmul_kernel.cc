#include "phi/kernels/matmul_kernel.h"
#include "kernels/gemm/matmul.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/primitives/broadcast_config.h"

namespace phi {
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
  static const Op op = FindOp("matmul");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {x, y}, {out});
  MatmulInferMeta(x, y, transpose_x, transpose_y, MetaOutput(out));
  scope.AllocOutputs();
  if (out->numel() == 0) return;

  const gemm::Matrices left(x.dims(), transpose_x, true), right(y.dims(), transpose_y, false);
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
  static const Op op = FindOp("fc");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {input, w, bias}, {out});
  FCInferMeta(input, w, bias, in_num_col_dims, activation_type, padding_weights, MetaOutput(out));
  scope.AllocOutputs();

  const int padding = padding_weights ? gemm::kWeightPadding : 0;
  funcs::Multiply(ctx, {kDataTypeOf<T>,
                        product(slice_ddim(input.dims(), 0, in_num_col_dims)),
                        w.dims()[1] - padding,
                        w.dims()[0] - padding,
                        {input.data()},
                        {w.data(), false, 0, padding},
                        out->data(),
                        bias ? bias->data() : nullptr,
                        gemm::ActivationNamed(activation_type)});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(matmul, phi::MatmulKernel, PHI_FLOAT_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(fc, phi::fusion::FCKernel, PHI_FLOAT_TYPES) {}
