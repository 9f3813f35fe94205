// embedding. A thread copies one vector of a row, or one element if the rows are not aligned.
#include "phi/kernels/embedding_kernel.h"

#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/core/report_fault.h"
#include "phi/funcs/for_range.h"
#include "phi/primitives/fast_divmod.h"
#include "phi/primitives/vector_access.h"

namespace phi {

void EmbeddingInferMeta(const MetaTensor& ids, const MetaTensor& weight, int64_t padding_idx,
                        MetaTensor* out) {
  const ArgumentChecks check("embedding");
  check.Dtype("ids", ids, kDataTypes<int16_t, int32_t, int64_t>);
  check.Contiguous("ids", ids);
  check.That(ids.dims().size() < DDim::kMaxRank,
             "ids must have fewer than %d axes, but has shape %s", DDim::kMaxRank, ids.dims());
  check.Dtype("weight", weight, kFloatDataTypes);
  check.Rank("weight", weight, 2);
  check.Contiguous("weight", weight);
  check.That(padding_idx >= -1 && padding_idx < weight.dims()[0],
             "padding_idx must be -1 or one of weight's %d rows, but is %d", weight.dims()[0],
             padding_idx);
  std::vector<int64_t> extents = vectorize(ids.dims());
  extents.push_back(weight.dims()[1]);
  check.SetOutputs({{"out", out, weight.dtype(), make_ddim(extents)}});
}

namespace {

// Copies N elements of the output.
template <typename T, int N>
struct CopyFromTable {
  HOSTDEVICE void operator()(size_t i) const {
    const auto token_and_piece = pieces.Divmod(i);
    const int64_t id = IdAt(token_and_piece[0]);
    const bool is_in_table = id >= 0 && id < rows;
    if (!is_in_table && token_and_piece[1] == 0) ReportDataFault(faults, kEmbeddingIdFault);
    kps::PackedVector<T, N> values{};
    if (is_in_table && id != padding_id) {
      values = kps::ReadData<N>(table + (id * pieces.divisor + token_and_piece[1]) * N);
    }
    kps::WriteData(out + i * N, values);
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
  PHI_OPEN_KERNEL(embedding, T, EmbeddingInferMeta, ctx, ids, weight, padding_idx, out);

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

PHI_REGISTER_ON_EACH_BACKEND(embedding, phi::EmbeddingKernel, PHI_FLOAT_TYPES) {}

// clang-format off
PD_REGISTER_OP(embedding)
    .Doc("Looks up a row for each id. An id out of range gives zeros and a data fault.")
    .Input("ids", "Any shape; int16, int32 or int64.").DtypeVaries()
    .Input("weight", "[V, D].")
    .Attr("padding_idx", int64_t{-1}, "An id that gives zeros, or -1 for none.")
    .Output("out", "ids' shape, and then D.")
    .DtypeFrom("weight")
    .InferMeta<phi::EmbeddingInferMeta>();
// clang-format on
