#include "phi/kernels/embedding_kernel.h"

#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/core/report_fault.h"
#include "phi/funcs/for_range.h"
#include "phi/primitives/fast_divmod.h"

namespace phi {
namespace {

// Copies N elements of the output.
template <typename T, int N>
struct CopyFromTable {
  HOSTDEVICE void operator()(size_t i) const {
    const auto token_and_piece = pieces.Divmod(i);
    const int64_t id = IdAt(token_and_piece[0]);
    const bool is_in_table = id >= 0 && id < rows;
    if (!is_in_table && token_and_piece[1] == 0) ReportDataFault(faults, kEmbeddingIdFault);
    kps::Packed<T, N> values{};
    if (is_in_table && id != padding_id) {
      values = kps::LoadPacked<N>(table + (id * pieces.divisor + token_and_piece[1]) * N);
    }
    kps::StorePacked<N>(out + i * N, values);
  }

  HOSTDEVICE int64_t IdAt(size_t token) const {
    if (id_dtype == DataType::INT64) return static_cast<const int64_t*>(ids)[token];
    if (id_dtype == DataType::INT32) return static_cast<const int32_t*>(ids)[token];
    return static_cast<const int16_t*>(ids)[token];
  }

  const void* ids;
  DataType id_dtype;
  const T* table;
  int64_t rows;
  int64_t padding_id;
  kps::Divider<uint64_t> pieces;  // of a row
  T* out;
  uint32_t* faults;
};

}  // namespace

template <typename T, typename Context>
void EmbeddingKernel(const Context& ctx, const DenseTensor& ids, const DenseTensor& weight,
                     int64_t padding_idx, DenseTensor* out) {
  static const Op op = FindOp("embedding");
  const OpScope scope(op, ctx, kDataTypeOf<T>, {ids, weight}, {out});
  EmbeddingInferMeta(ids, weight, padding_idx, MetaOutput(out));
  scope.AllocOutputs();

  const int64_t width = weight.dims()[1];
  const auto copy = [&](auto elements) {
    constexpr int kCount = decltype(elements)::value;
    funcs::ForRange(ctx, out->numel() / kCount)(CopyFromTable<T, kCount>{
        ids.data(), ids.dtype(), weight.data<T>(), weight.dims()[0], padding_idx,
        kps::Divider<uint64_t>(width / kCount), out->data<T>(), ctx.data_fault_word()});
  };
  constexpr int kWidth = kps::kVectorWidth<T>;
  if (width % kWidth == 0 && kps::IsAligned(weight.data()) && kps::IsAligned(out->data())) {
    copy(std::integral_constant<int, kWidth>());
  } else {
    copy(std::integral_constant<int, 1>());
  }
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(embedding, phi::EmbeddingKernel, PHI_FLOAT_TYPES) {
  kernel->InputAt(0).SetDataType(phi::DataType::UNDEFINED);
}
