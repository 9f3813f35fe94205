// quant_linear. With act-order it first copies x in the weights' order. general/kernel.cuh lists
// the files of the product itself.
#include "phi/kernels/quant_linear_kernel.h"

#include "kernels/linear/general/operands.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/for_range.h"
#include "phi/primitives/fast_divmod.h"
#include "phi/primitives/vector_access.h"

namespace phi {
namespace linear::general {
namespace {

constexpr int kWidth = kps::kVectorWidth<uint16_t>;

// ForRange calls it for each vector of the copy, whose rows are padded to whole vectors.
struct PermuteColumns {
  HOSTDEVICE void operator()(size_t i) const {
    const auto row_and_vector = row_vectors.Divmod(i);
    const auto* row = reinterpret_cast<const uint16_t*>(x[static_cast<int64_t>(row_and_vector[0])]);
    const int first = static_cast<int>(row_and_vector[1]) * kWidth;
    // All the indices are on their way before the first is used.
    uint64_t columns[kWidth];
    for (int j = 0; j < kWidth; ++j) columns[j] = first + j < depth ? permutation[first + j] : 0;
    bool is_sound = true;
    kps::WriteData(copy + i * kWidth,
                   kps::PackedVector<uint16_t, kWidth>::Of([&](int j) -> uint16_t {
                     const bool exists = columns[j] < static_cast<uint64_t>(depth);
                     is_sound &= exists;
                     return exists ? row[columns[j]] : 0;
                   }));
    if (!is_sound) ReportDataFault(faults, kQuantizationFault);
  }

  ByteRows x;
  funcs::Indices permutation;
  int depth;
  kps::Divider<uint64_t> row_vectors;
  uint16_t* copy;
  uint32_t* faults;
};

size_t CopyBytes(const DenseTensor& x) {
  const int64_t depth = x.dims()[x.dims().size() - 1];
  return depth == 0 ? 0 : x.numel() / depth * numeric::DivUp(depth, kWidth) * kps::kVectorBytes;
}

size_t Scratch(const KernelContext& call) {
  return call.OptionalInputAt(4) != nullptr ? CopyBytes(call.InputAt(0)) : 0;
}

}  // namespace
}  // namespace linear::general

void QuantLinearInferMeta(const MetaTensor& x, const MetaTensor& weight,
                          const MetaTensor& weight_scale, const MetaTensor& zeros,
                          const MetaTensor& permutation, const MetaTensor& x_scale,
                          const MetaTensor& bias, const MetaTensor& residual, int bits,
                          const std::string& activation, float /*alpha*/, DataType out_dtype,
                          MetaTensor* out) {
  const ArgumentChecks check("quant_linear");
  check.That(bits == 4 || bits == 8, "bits must be 4 or 8, but is %d", bits);
  check.Rank("weight", weight, 2);
  const DataType dtype = linear::general::CheckOperands(
      check, {x, weight, weight_scale, zeros, x_scale, bits}, &out_dtype);
  if (permutation) {
    check.That(!x_scale, "permutation must be absent if x is float8_e4m3fn");
    linear::CheckIndices(check, "permutation", permutation, x.dims()[x.dims().size() - 1],
                         "that of a row of x");
  }
  linear::CheckProduct(check, {x, weight, bias, residual, activation, dtype, out_dtype}, x.dims(),
                       out);
}

template <typename T, typename Context>
void QuantLinearKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& weight,
                       const DenseTensor& weight_scale, const optional<DenseTensor>& zeros,
                       const optional<DenseTensor>& permutation,
                       const optional<DenseTensor>& x_scale, const optional<DenseTensor>& bias,
                       const optional<DenseTensor>& residual, int bits,
                       const std::string& activation, float alpha, DataType out_dtype,
                       DenseTensor* out) {
  using namespace linear::general;
  PHI_OPEN_KERNEL(quant_linear, T, QuantLinearInferMeta, ctx, x, weight, weight_scale, zeros,
                  permutation, x_scale, bias, residual, bits, activation, alpha, out_dtype, out);
  if (out->numel() == 0) return;

  WithProblem<T>(*out, [&](auto p) {
    linear::SetShape(*out, activation, &p);
    linear::SetEpilogue(bias, residual, alpha, *out, &p);
    SetOperands({x, weight, &weight_scale, zeros.get_ptr(), x_scale.get_ptr(), bits}, &p);
    p.faults = ctx.data_fault_word();
    Allocator::AllocationPtr copy;
    if (permutation && p.depth > 0) {
      const int64_t row_vectors = numeric::DivUp(p.depth, kWidth);
      copy = ctx.AllocScratch(CopyBytes(x));
      funcs::ForRange(ctx, p.tokens * row_vectors)(PermuteColumns{
          p.x, funcs::Indices::Of(*permutation), p.depth, kps::Divider<uint64_t>(row_vectors),
          static_cast<uint16_t*>(copy->ptr()), p.faults});
      p.x = {static_cast<const uint8_t*>(copy->ptr()), row_vectors * kps::kVectorBytes, p.x.bytes};
    }
    MultiplyBy<kQuantizedMethod<T>>(ctx, p);
  });
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(quant_linear, phi::QuantLinearKernel, phi::float16, phi::bfloat16,
                             phi::float8_e4m3fn) {}

// clang-format off
PD_REGISTER_OP(quant_linear)
    .Doc("linear, with weight_scale * (code - zero) for a weight. The weights are never rounded, and "
         "a row's bits do not depend on the other rows, or on how many there are.")
    .Input("x", "[..., K]. Its rows may be any one stride apart.")
    .Input("weight", "N rows, or 2 N for a gated activation: uint8 from weight_pack, or [N, K] in "
                     "float8_e4m3fn. They may be strided.").DtypeVaries()
    .Input("weight_scale", "[1]; [N, 1]; [N, ceil(K / g)] for groups of 32, 64 or 128 inputs, or with "
                           "float8_e4m3fn 128 alone; or [ceil(N / 128), ceil(K / 128)]. float32 or 16-bit.").DtypeVaries()
    .Input("zeros", "uint8, shaped like weight_scale. Without it they are 8, or 128 for 8 bits.").Dtype(phi::DataType::UINT8).Optional()
    .Input("permutation", "[K], int32 or int64: column k of the weight meets x's column permutation[k].").DtypeVaries().Optional()
    .Input("x_scale", "For a float8_e4m3fn x: float32 [..., 1], or [..., ceil(K / 128)].").Dtype(phi::DataType::FLOAT32).Optional()
    .Input("bias", "One value for each row of weight, in out's dtype or float32.").DtypeVaries().Optional()
    .Input("residual", "Shaped like out, in its dtype or float32. Its rows may be strided.").DtypeVaries().Optional()
    .RequiredAttr<int>("bits", "Of a code: 4 or 8, and 8 for float8_e4m3fn.")
    .Attr("activation", "", "As for linear.")
    .Attr("alpha", 1.0F, "Multiplies the activation's result.")
    .Attr("out_dtype", phi::DataType::UNDEFINED, "x's dtype, which is the default, or float32. A float8_e4m3fn x needs one.")
    .Output("out", "[..., N]. One that is supplied keeps its strides.").DtypeVaries().MayAlias("residual")
    .InferMeta<phi::QuantLinearInferMeta>().Workspace(phi::linear::general::Scratch);
// clang-format on
