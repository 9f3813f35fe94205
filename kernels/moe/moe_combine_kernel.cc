#include <cmath>

#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/core/report_fault.h"
#include "phi/funcs/for_range.h"
#include "phi/funcs/tensor_data.h"
#include "phi/kernels/moe_combine_kernel.h"
#include "phi/primitives/fast_divmod.h"
#include "phi/primitives/vector_access.h"
#include "phi/primitives/vector_convert.h"

namespace phi {
namespace {

// ForRange calls it for each kWidth elements of y. It has kAtOnce rows in flight.
template <typename T, int kWidth, int kAtOnce>
struct Combine {
  HOSTDEVICE void operator()(size_t i) const {
    const auto token_and_vector = row_vectors.Divmod(i);
    const T* column = x + token_and_vector[1] * kWidth;
    const int64_t end = (static_cast<int64_t>(token_and_vector[0]) + 1) * top_k;
    AlignedVector<float, kWidth> sums{};
    bool is_sound = true;
    for (int64_t first = end - top_k; first < end; first += kAtOnce) {
      int64_t rows[kAtOnce];
      float factors[kAtOnce];
      PHI_UNROLL
      for (int j = 0; j < kAtOnce; ++j) {
        const int64_t slot = first + j < end ? first + j : end - 1;
        rows[j] = index[slot];
        factors[j] = has_float_weights ? static_cast<const float*>(weights)[slot]
                                       : static_cast<float>(static_cast<const T*>(weights)[slot]);
      }
      const auto exists = [&](int j) {
        return first + j < end && rows[j] >= 0 && rows[j] < x_rows;
      };
      kps::PackedVector<T, kWidth> loaded[kAtOnce] = {};
      PHI_UNROLL
      for (int j = 0; j < kAtOnce; ++j) {
        is_sound &= rows[j] >= -1 && rows[j] < x_rows;
        if (exists(j)) loaded[j] = kps::ReadData<kWidth>(column + rows[j] * x_stride);
      }
      PHI_UNROLL
      for (int j = 0; j < kAtOnce; ++j) {
        const auto values = kps::ConvertVector<float>(loaded[j].Unpack());
        for (int k = 0; k < kWidth; ++k)
          sums[k] = std::fma(exists(j) ? factors[j] : 0, values[k], sums[k]);
      }
    }
    if (!is_sound) ReportDataFault(faults, kRoutingFault);
    kps::WriteData(y + i * kWidth, kps::ConvertVector<T>(sums));
  }

  const T* x;
  int64_t x_rows;
  int64_t x_stride;
  const void* weights;
  bool has_float_weights;
  funcs::Indices index;
  int64_t top_k;
  kps::Divider<uint64_t> row_vectors;
  T* y;
  uint32_t* faults;
};

}  // namespace

void MoeCombineInferMeta(const MetaTensor& x, const MetaTensor& combine_weights,
                         const MetaTensor& scatter_index, MetaTensor* y) {
  const ArgumentChecks check("moe_combine");
  check.Dtype("x", x, kDataTypes<float, float16, bfloat16>);
  check.Rank("x", x, 2);
  check.ContiguousRows("x", x);
  check.Dtype("combine_weights", combine_weights, {x.dtype(), DataType::FLOAT32});
  check.Rank("combine_weights", combine_weights, 2);
  check.Contiguous("combine_weights", combine_weights);
  check.Dtype("scatter_index", scatter_index, kDataTypes<int32_t, int64_t>);
  check.That(scatter_index.dims() == combine_weights.dims(),
             "scatter_index must have combine_weights' shape %s, but has shape %s",
             combine_weights.dims(), scatter_index.dims());
  check.Contiguous("scatter_index", scatter_index);
  check.SetOutputs({{"y", y, x.dtype(), {combine_weights.dims()[0], x.dims()[1]}}});
}

template <typename T, typename Context>
void MoeCombineKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& combine_weights,
                      const DenseTensor& scatter_index, DenseTensor* y) {
  PHI_OPEN_KERNEL(moe_combine, T, MoeCombineInferMeta, ctx, x, combine_weights, scatter_index, y);
  if (y->numel() == 0) return;
  const int64_t width = x.dims()[1], stride = x.strides()[0], top_k = scatter_index.dims()[1];
  const auto run = [&](auto elements, auto at_once) {
    constexpr int kCount = decltype(elements)::value;
    funcs::ForRange(ctx, y->numel() / kCount)(Combine<T, kCount, decltype(at_once)::value>{
        x.data<T>(), x.dims()[0], stride, combine_weights.data(),
        combine_weights.dtype() == DataType::FLOAT32, funcs::Indices::Of(scatter_index), top_k,
        kps::Divider<uint64_t>(width / kCount), y->data<T>(), ctx.data_fault_word()});
  };
  using std::integral_constant;
  constexpr int kWidth = kps::kVectorWidth<T>;
  if ((width | stride) % kWidth != 0 || !kps::IsAligned(x.data()) || !kps::IsAligned(y->data()))
    return run(integral_constant<int, 1>(), integral_constant<int, 4>());
  if (top_k <= 4) return run(integral_constant<int, kWidth>(), integral_constant<int, 2>());
  run(integral_constant<int, kWidth>(), integral_constant<int, 8>());
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(moe_combine, phi::MoeCombineKernel, float, phi::float16,
                             phi::bfloat16) {}

// clang-format off
PD_REGISTER_OP(moe_combine)
    .Doc("y[t] = the sum over j of combine_weights[t, j] * x[scatter_index[t, j]], in float32 and in "
         "the order of j, rounded once.")
    .Input("x", "[R, D]: the experts' results. Its rows may be strided.")
    .Input("combine_weights", "[T, k], in float32 or x's dtype.").DtypeVaries()
    .Input("scatter_index", "[T, k], int32 or int64, such as moe_sort's ranks. -1 is skipped, and so with a "
                            "data fault is any other that is no row of x.").DtypeVaries()
    .Output("y", "[T, D].")
    .InferMeta<phi::MoeCombineInferMeta>();
// clang-format on
