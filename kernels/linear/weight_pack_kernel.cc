#include "kernels/linear/arguments.h"
#include "kernels/linear/general/packing.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/core/report_fault.h"
#include "phi/funcs/for_range.h"
#include "phi/kernels/quant_linear_kernel.h"
#include "phi/primitives/fast_divmod.h"

namespace phi {
namespace {

using linear::general::kUnitWords;

// ForRange calls it for each 16-bit word.
template <int kBits>
struct PackWord {
  HOSTDEVICE void operator()(size_t i) const {
    const auto row_and_word = row_words.Divmod(i);
    const uint8_t* row = codes + static_cast<int64_t>(row_and_word[0]) * stride;
    const auto number = static_cast<int64_t>(row_and_word[1]);
    const int64_t first =
        number / kUnitWords * linear::general::CodesInUnit(kBits) + number % kUnitWords;
    uint32_t word = 0, all_bits = 0;
    for (int field = 0; field < 16 / kBits; ++field) {
      const int64_t k = first + int64_t{kUnitWords} * field;
      const uint32_t code = k < depth ? row[k] : 0;
      all_bits |= code;
      word |= (code & ((1U << kBits) - 1)) << kBits * field;
    }
    if (all_bits >> kBits != 0) ReportDataFault(faults, kQuantizationFault);
    packed[2 * i] = static_cast<uint8_t>(word);
    packed[2 * i + 1] = static_cast<uint8_t>(word >> 8);
  }

  const uint8_t* codes;
  int64_t stride;
  int64_t depth;
  kps::Divider<uint64_t> row_words;
  uint8_t* packed;
  uint32_t* faults;
};

}  // namespace

void WeightPackInferMeta(const MetaTensor& codes, int bits, MetaTensor* packed) {
  const ArgumentChecks check("weight_pack");
  check.That(bits == 4 || bits == 8, "bits must be 4 or 8, but is %d", bits);
  check.Dtype("codes", codes, {DataType::UINT8});
  DDim dims = codes.dims();
  check.That(dims.size() >= 2, "codes must have at least two axes, but has shape %s", dims);
  int64_t& width = dims[dims.size() - 1];
  check.That(width <= linear::kMostExtent, "codes must have at most 2^30 columns, but has shape %s",
             dims);
  linear::CheckRows(check, "codes", codes);
  width = linear::general::PackedBytes(width, bits);
  check.SetOutputs({{"packed", packed, DataType::UINT8, dims}});
}

template <typename T, typename Context>
void WeightPackKernel(const Context& ctx, const DenseTensor& codes, int bits, DenseTensor* packed) {
  ArgumentChecks("weight_pack").That(packed != &codes, "packed must not be codes");
  PHI_OPEN_KERNEL(weight_pack, T, WeightPackInferMeta, ctx, codes, bits, packed);
  if (packed->numel() == 0) return;
  const int last = codes.dims().size() - 1;
  const auto pack = [&](auto width) {
    funcs::ForRange(ctx, packed->numel() / 2)(PackWord<decltype(width)::value>{
        codes.data<T>(), linear::RowStride(codes).value_or(0), codes.dims()[last],
        kps::Divider<uint64_t>(packed->dims()[last] / 2), packed->data<T>(),
        ctx.data_fault_word()});
  };
  if (bits == 4) return pack(std::integral_constant<int, 4>());
  pack(std::integral_constant<int, 8>());
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(weight_pack, phi::WeightPackKernel, uint8_t) {}

// clang-format off
PD_REGISTER_OP(weight_pack)
    .Doc("Packs integer weights for quant_linear. The bytes are the same on every backend and card, "
         "and may be stored.")
    .Input("codes", "[N, K], or [E, N, K] for experts: a code in each byte, from 0 to 15 or to 255. Its rows may be strided.")
    .RequiredAttr<int>("bits", "Of a code: 4 or 8.")
    .Output("packed", "Shaped like codes, but with rows of K * bits / 8 bytes, rounded up to a multiple of 16.")
    .InferMeta<phi::WeightPackInferMeta>();
// clang-format on
