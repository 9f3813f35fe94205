// linear. It describes its tensors as a Problem (problem.h), and calls Multiply.
//
// On the GPU each output is one chain of tensor-core steps, 16 inputs at a time and in order. K is
// never split, so the tiles are free to follow M, and a row's bits do not.
//
// The weights are the product's rows, and the tokens its columns. A tensor-core tile has at least
// 16 or 64 rows but as few as 8 columns, so one design serves a single token and a prefill.
//
//   linear_cpu.cc      The CPU's Multiply.
//   linear_gpu.cuh     The GPU's, which launches one of the next two.
//   hopper.cuh         TMA and wgmma, with the ring of pipeline.cuh and the tiles of tiling.h.
//   portable.cuh       cp.async and mma.sync: for sm_80 and later, float32, and unaligned tensors.
//   padded_rows.h      A copy, before either, of rows that are not whole vectors apart.
//   epilogue.cuh       Bias, activation, residual and the store, for both.
//   staged_store.cuh   A faster store for Hopper's large tiles.
//
// quant_linear and grouped_linear have the same ring, tiles and epilogue: see general/kernel.cuh.
#include "phi/kernels/linear_kernel.h"

#include <string_view>

#include "kernels/linear/arguments.h"
#include "kernels/linear/padded_rows.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"

namespace phi {
namespace linear {
namespace {

// All but the tensors' addresses and the epilogue.
template <typename T>
Problem<T> ShapesOf(const DenseTensor& x, const DenseTensor& weight, std::string_view activation,
                    const DenseTensor& out) {
  Problem<T> p{};
  SetShape(out, activation, &p);
  p.depth = static_cast<int>(weight.dims()[1]);
  p.x_stride = RowStride(x).value_or(0);
  p.weight_stride = RowStride(weight).value_or(0);
  return p;
}

size_t Scratch(const KernelContext& call) {
  const DenseTensor &x = call.InputAt(0), &out = *call.MutableOutputAt(0);
  if (is_cpu_place(call.GetDeviceContext<DeviceContext>().GetPlace()) || SizeOf(x.dtype()) != 2 ||
      out.numel() == 0)
    return 0;
  return PaddedRows(ShapesOf<float16>(x, call.InputAt(1), call.AttrAt<std::string>(0), out))
      .bytes();
}

}  // namespace
}  // namespace linear

void LinearInferMeta(const MetaTensor& x, const MetaTensor& weight, const MetaTensor& bias,
                     const MetaTensor& residual, const std::string& activation, float /*alpha*/,
                     DataType out_dtype, MetaTensor* out) {
  const ArgumentChecks check("linear");
  check.Dtype("x", x, kDataTypes<float, float16, bfloat16>);
  check.Dtype("weight", weight, {x.dtype()});
  check.Rank("weight", weight, 2);
  const int last = x.dims().size() - 1;
  check.That(last >= 0 && x.dims()[last] == weight.dims()[1],
             "x's last axis must be weight's, but x has shape %s and weight %s", x.dims(),
             weight.dims());
  if (out_dtype == DataType::UNDEFINED) out_dtype = x.dtype();
  linear::CheckProduct(check, {x, weight, bias, residual, activation, x.dtype(), out_dtype},
                       x.dims(), out);
}

template <typename T, typename Context>
void LinearKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& weight,
                  const optional<DenseTensor>& bias, const optional<DenseTensor>& residual,
                  const std::string& activation, float alpha, DataType out_dtype,
                  DenseTensor* out) {
  PHI_OPEN_KERNEL(linear, T, LinearInferMeta, ctx, x, weight, bias, residual, activation, alpha,
                  out_dtype, out);
  if (out->numel() == 0) return;

  linear::Problem<T> p = linear::ShapesOf<T>(x, weight, activation, *out);
  linear::SetEpilogue(bias, residual, alpha, *out, &p);
  p.x = x.data<T>();
  p.weight = weight.data<T>();
  linear::Multiply(ctx, p);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(linear, phi::LinearKernel, float, phi::float16, phi::bfloat16) {}

// clang-format off
PD_REGISTER_OP(linear)
    .Doc("residual + alpha * activation(x . weight^T + bias), in float32 and rounded once. A row's "
         "bits do not depend on the other rows, or on how many there are.")
    .Input("x", "[..., K]. Its rows may be any one stride apart.")
    .Input("weight", "[N, K], as in a checkpoint; for a gated activation [2 N, K], with the gates "
                     "first. Its rows may be strided.")
    .Input("bias", "One value for each row of weight, in x's dtype or float32.").DtypeVaries().Optional()
    .Input("residual", "Shaped like out, in x's dtype or float32. Its rows may be strided.").DtypeVaries().Optional()
    .Attr("activation", "", R"("", "relu", "silu", "gelu" (the erf form) or "gelu_tanh"; or the gated )"
                            R"("swiglu" or "geglu_tanh", which give activation(gate) * up.)")
    .Attr("alpha", 1.0F, "Multiplies the activation's result.")
    .Attr("out_dtype", phi::DataType::UNDEFINED, "x's dtype, which is the default, or float32.")
    .Output("out", "[..., N]. One that is supplied keeps its strides.").DtypeVaries().MayAlias("residual")
    .InferMeta<phi::LinearInferMeta>().Workspace(phi::linear::Scratch);
// clang-format on
