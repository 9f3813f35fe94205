// grouped_linear. general/kernel.cuh lists the files of the product itself.
#include "phi/kernels/grouped_linear_kernel.h"

#include "kernels/linear/general/operands.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/for_range.h"
#include "phi/primitives/vector_access.h"

namespace phi {
namespace {

// Each block has a table of them in shared memory.
constexpr int64_t kMostExperts = 1024;

// For a wide tile, the kernel's own threads could not gather rows as fast as it multiplies them. So
// where experts have many rows each, the GPU first gathers them into scratch, for TMA to read.
int64_t GatheredRowBytes(const Place& place, const DenseTensor& x, const DenseTensor& weight,
                         const DenseTensor* positions) {
  constexpr int64_t kMostUngatheredRows = 48;
  if (is_cpu_place(place) || positions == nullptr ||
      positions->numel() <= kMostUngatheredRows * weight.dims()[0])
    return 0;
  const int64_t bytes = x.dims()[1] * static_cast<int64_t>(SizeOf(x.dtype()));
  return bytes % kps::kVectorBytes == 0 ? bytes : 0;
}

size_t Scratch(const KernelContext& call) {
  const DenseTensor* positions = call.OptionalInputAt(3);
  const int64_t bytes = GatheredRowBytes(call.GetDeviceContext<DeviceContext>().GetPlace(),
                                         call.InputAt(0), call.InputAt(1), positions);
  return bytes == 0 ? 0 : bytes * positions->numel();
}

// ForRange calls it for each vector of the copy.
struct GatherRows {
  HOSTDEVICE void operator()(size_t i) const {
    const auto row_and_vector = row_vectors.Divmod(i);
    const auto row = static_cast<int>(row_and_vector[0]);
    // Past the last expert's rows, positions mean nothing.
    const int source =
        experts.SourceOf(row, rows, row < experts.offsets[experts.count] ? faults : nullptr);
    kps::WriteData(copy + i * kps::kVectorBytes,
                   kps::ReadData<kps::kVectorBytes, kps::Align::kUnknown>(
                       x[source] + row_and_vector[1] * kps::kVectorBytes));
  }

  linear::general::ByteRows x;
  linear::general::Experts experts;
  int rows;
  kps::Divider<uint64_t> row_vectors;
  uint8_t* copy;
  uint32_t* faults;
};

}  // namespace

void GroupedLinearInferMeta(const MetaTensor& x, const MetaTensor& weight,
                            const MetaTensor& offsets, const MetaTensor& positions,
                            const MetaTensor& bias, const MetaTensor& weight_scale,
                            const MetaTensor& zeros, const MetaTensor& x_scale, int top_k,
                            const std::string& activation, int bits, DataType out_dtype,
                            MetaTensor* out) {
  const ArgumentChecks check("grouped_linear");
  check.That(bits == 0 || bits == 4 || bits == 8, "bits must be 0, 4 or 8, but is %d", bits);
  check.Rank("x", x, 2);
  check.Rank("weight", weight, 3);
  const int64_t experts = weight.dims()[0];
  check.That(experts >= 1 && experts <= kMostExperts,
             "weight must have from 1 to %d experts, but has shape %s", kMostExperts,
             weight.dims());
  const DataType dtype = linear::general::CheckOperands(
      check, {x, weight, weight_scale, zeros, x_scale, bits}, &out_dtype);
  check.That(top_k >= 1, "top_k must be positive, but is %d", top_k);
  check.That(top_k == 1 || positions, "top_k must be 1 without positions, but is %d", top_k);
  check.That(x.dims()[0] <= linear::kMostExtent / top_k,
             "x's rows times top_k must be at most 2^30, but are %d times %d", x.dims()[0], top_k);
  const int64_t rows = x.dims()[0] * top_k;
  linear::CheckIndices(check, "offsets", offsets, experts + 1, "one more than the experts");
  linear::CheckIndices(check, "positions", positions, rows, "x's rows times top_k");
  check.Contiguous("weight", weight);
  linear::CheckProduct(check, {x, weight, bias, {}, activation, dtype, out_dtype},
                       {rows, x.dims()[1]}, out);
}

template <typename T, typename Context>
void GroupedLinearKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& weight,
                         const DenseTensor& offsets, const optional<DenseTensor>& positions,
                         const optional<DenseTensor>& bias,
                         const optional<DenseTensor>& weight_scale,
                         const optional<DenseTensor>& zeros, const optional<DenseTensor>& x_scale,
                         int top_k, const std::string& activation, int bits, DataType out_dtype,
                         DenseTensor* out) {
  using namespace linear::general;
  PHI_OPEN_KERNEL(grouped_linear, T, GroupedLinearInferMeta, ctx, x, weight, offsets, positions,
                  bias, weight_scale, zeros, x_scale, top_k, activation, bits, out_dtype, out);
  if (out->numel() == 0) return;

  WithProblem<T>(*out, [&](auto p) {
    linear::SetShape(*out, activation, &p);
    linear::SetEpilogue(bias, {}, 1, *out, &p);
    SetOperands({x, weight, weight_scale.get_ptr(), zeros.get_ptr(), x_scale.get_ptr(), bits}, &p);
    p.experts = {static_cast<int>(weight.dims()[0]), kps::Divider<uint32_t>(top_k),
                 funcs::Indices::Of(offsets),
                 positions ? funcs::Indices::Of(*positions) : funcs::Indices{}};
    p.faults = ctx.data_fault_word();
    Allocator::AllocationPtr copy;
    if (const int64_t bytes = GatheredRowBytes(ctx.GetPlace(), x, weight, positions.get_ptr());
        bytes > 0) {
      copy = ctx.AllocScratch(p.tokens * bytes);
      auto* rows = static_cast<uint8_t*>(copy->ptr());
      const int64_t vectors = bytes / kps::kVectorBytes;
      funcs::ForRange(ctx, p.tokens * vectors)(
          GatherRows{p.x, p.experts, p.tokens, kps::Divider<uint64_t>(vectors), rows, p.faults});
      p.x = {rows, bytes, p.x.bytes};
      p.is_x_gathered = true;
    }
    if constexpr (sizeof(T) < 4) {
      if (bits != 0) return MultiplyBy<kQuantizedMethod<T>>(ctx, p);
    }
    if constexpr (sizeof(T) > 1) MultiplyBy<Method::kPlain>(ctx, p);
  });
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(grouped_linear, phi::GroupedLinearKernel, float, phi::float16,
                             phi::bfloat16, phi::float8_e4m3fn) {}

// clang-format off
PD_REGISTER_OP(grouped_linear)
    .Doc("Each expert's rows through that expert's weight, with the bits that linear or quant_linear "
         "would give them. An expert with no rows is not read.")
    .Input("x", "[T, K]. Its rows may be strided.")
    .Input("weight", "[E, N, K], for up to 1024 experts. Each is as linear takes it, or if bits is not 0 as quant_linear does.").DtypeVaries()
    .Input("offsets", "[E + 1], as moe_sort gives them: where each expert's rows of out start, and where they all end.").DtypeVaries()
    .Input("positions", "[T * top_k], as moe_sort gives them: row r of out is made from x[positions[r] / top_k]. Without it, from x[r].").DtypeVaries().Optional()
    .Input("bias", "[E, N], in out's dtype or float32.").DtypeVaries().Optional()
    .Input("weight_scale", "As for quant_linear, after an axis for the experts.").DtypeVaries().Optional()
    .Input("zeros", "uint8, shaped like weight_scale.").Dtype(phi::DataType::UINT8).Optional()
    .Input("x_scale", "For a float8_e4m3fn x: float32 [T, 1], or [T, ceil(K / 128)].").Dtype(phi::DataType::FLOAT32).Optional()
    .Attr("top_k", 1, "The slots of each token.")
    .Attr("activation", "", "As for linear.")
    .Attr("bits", 0, "Of a quantised weight's code, 4 or 8; or 0 for a weight in x's dtype.")
    .Attr("out_dtype", phi::DataType::UNDEFINED, "x's dtype, which is the default, or float32. A float8_e4m3fn x needs one.")
    .Output("out", "[T * top_k, N], with zeros from row offsets[E] on. One that is supplied keeps its strides.").DtypeVaries()
    .InferMeta<phi::GroupedLinearInferMeta>().Workspace(phi::Scratch);
// clang-format on
