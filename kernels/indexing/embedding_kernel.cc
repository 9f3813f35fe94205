// embedding. A thread makes one vector of the output.
#include "phi/kernels/embedding_kernel.h"

#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/core/report_fault.h"
#include "phi/funcs/elementwise.h"
#include "phi/funcs/for_range.h"
#include "phi/primitives/fast_divmod.h"
#include "phi/primitives/vector_access.h"

namespace phi {

void EmbeddingInferMeta(const MetaTensor& ids, const MetaTensor& weight, int64_t padding_idx,
                        MetaTensor* out) {
  const ArgumentChecks check("embedding");
  check.Dtype("ids", ids, kDataTypes<int16_t, int32_t, int64_t>);
  check.That(ids.dims().size() < DDim::kMaxRank,
             "ids must have fewer than %d axes, but has shape %s", DDim::kMaxRank, ids.dims());
  check.Dtype("weight", weight, kFloatDataTypes);
  check.Rank("weight", weight, 2);
  check.That(padding_idx >= -1 && padding_idx < weight.dims()[0],
             "padding_idx must be -1 or one of weight's %d rows, but is %d", weight.dims()[0],
             padding_idx);
  std::vector<int64_t> extents = vectorize(ids.dims());
  extents.push_back(weight.dims()[1]);
  check.SetOutputs({{"out", out, weight.dtype(), make_ddim(extents)}});
}

namespace {

template <typename T>
struct Lookup {
  static constexpr int kWidth = kps::kVectorWidth<T>;

  // Null for zeros.
  HOSTDEVICE const T* RowOf(int64_t id_offset) const {
    const int64_t id = IdAt(id_offset);
    const bool is_in_table = id >= 0 && id < rows;
    if (PHI_UNLIKELY(!is_in_table)) ReportDataFault(faults, kEmbeddingIdFault);
    return is_in_table && id != padding_id ? table + id * row_stride : nullptr;
  }

  HOSTDEVICE int64_t IdAt(int64_t offset) const {
    if (id_dtype == DataType::INT64) return static_cast<const int64_t*>(ids)[offset];
    if (id_dtype == DataType::INT32) return static_cast<const int32_t*>(ids)[offset];
    return static_cast<const int16_t*>(ids)[offset];
  }

  const void* ids;
  DataType id_dtype;
  const T* table;
  int64_t rows;
  int64_t row_stride;
  int64_t column_stride;
  int64_t padding_id;
  kps::Divider<uint64_t> width;
  T* out;
  int64_t count;  // of its elements
  uint32_t* faults;
};

// For contiguous ids, and rows of whole, aligned vectors.
template <typename T>
struct CopyVector : Lookup<T> {
  HOSTDEVICE void operator()(size_t i) const {
    constexpr int kWidth = Lookup<T>::kWidth;
    const auto token_and_column = this->width.Divmod(i * kWidth);
    kps::PackedVector<T, kWidth> values{};
    if (const T* row = this->RowOf(token_and_column[0]))
      values = kps::ReadData<kWidth>(row + token_and_column[1]);
    kps::WriteData(this->out + i * kWidth, values);
  }
};

// For any others. A vector may take in several rows.
template <typename T>
struct GatherVector : Lookup<T> {
  HOSTDEVICE void operator()(size_t i) const {
    constexpr int kWidth = Lookup<T>::kWidth;
    const auto first = static_cast<int64_t>(i) * kWidth, left = this->count - first;
    auto [token, column] = this->width.Divmod(first).val;
    const T* row = this->RowOf(id_view(token));
    AlignedVector<T, kWidth> values{};
    PHI_UNROLL
    for (int j = 0; j < kWidth; ++j, ++column) {
      if (column == this->width.divisor) {
        column = 0;
        row = j < left ? this->RowOf(id_view(++token)) : nullptr;
      }
      if (row != nullptr) values[j] = row[column * this->column_stride];
    }
    if (left >= kWidth && kps::IsAligned(this->out))
      return kps::WriteData(this->out + first, values);
    for (int j = 0; j < kWidth; ++j) {
      if (j < left) this->out[first + j] = values[j];
    }
  }

  kps::details::BroadcastConfig id_view;
};

}  // namespace

template <typename T, typename Context>
void EmbeddingKernel(const Context& ctx, const DenseTensor& ids, const DenseTensor& weight,
                     int64_t padding_idx, DenseTensor* out) {
  PHI_OPEN_KERNEL(embedding, T, EmbeddingInferMeta, ctx, ids, weight, padding_idx, out);
  if (out->numel() == 0) return;

  constexpr int kWidth = kps::kVectorWidth<T>;
  const int64_t width = weight.dims()[1];
  const Lookup<T> lookup{
      ids.data(),          ids.dtype(),         weight.data<T>(),     weight.dims()[0],
      weight.strides()[0], weight.strides()[1], padding_idx,          kps::Divider<uint64_t>(width),
      out->data<T>(),      out->numel(),        ctx.data_fault_word()};
  const funcs::ForRange vectors(ctx, numeric::DivUp(out->numel(), kWidth));
  if (ids.meta().is_contiguous() && (width | lookup.row_stride) % kWidth == 0 &&
      lookup.column_stride == 1 && kps::IsAligned(lookup.table) && kps::IsAligned(lookup.out)) {
    vectors(CopyVector<T>{lookup});
  } else {
    vectors(GatherVector<T>{lookup, funcs::detail::ConfigOfView(ids)});
  }
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(embedding, phi::EmbeddingKernel, PHI_FLOAT_TYPES) {}

// clang-format off
PD_REGISTER_OP(embedding)
    .Doc("Looks up a row for each id. An id out of range gives zeros and a data fault.")
    .Input("ids", "Any shape and strides; int16, int32 or int64.").DtypeVaries()
    .Input("weight", "[V, D], with any strides.")
    .Attr("padding_idx", int64_t{-1}, "An id that gives zeros, or -1 for none.")
    .Output("out", "ids' shape, and then D.")
    .DtypeFrom("weight")
    .InferMeta<phi::EmbeddingInferMeta>();
// clang-format on
