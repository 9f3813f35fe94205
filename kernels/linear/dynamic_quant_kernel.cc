// dynamic_quant. On the GPU a block takes a row, or 16 lanes take a group, and keep what they read
// in registers until they know its largest magnitude.
#include <algorithm>

#include "kernels/linear/arguments.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/norm/quantizer.h"
#include "phi/kernels/quant_linear_kernel.h"
#include "phi/primitives/vector_access.h"

#ifdef __CUDACC__
#include "phi/core/launch.cuh"
#include "phi/primitives/block.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/fast_divmod.h"
#endif

namespace phi {
namespace {

constexpr int kGroup = 128;
constexpr int kWidth = 8;

template <typename T>
struct RowQuantizer {
  using Loaded = kps::PackedVector<T, kWidth>;

  // Past the row's end there are zeros.
  HOSTDEVICE PHI_ALWAYS_INLINE Loaded Load(int64_t row, int column) const {
    const T* from = x + row * x_stride + column;
    if (column >= width) return {};
    if (column + kWidth <= width) return kps::ReadData<kWidth, kps::Align::kUnknown>(from);
    return Loaded::Of([&](int i) { return column + i < width ? from[i] : T{}; });
  }

  HOSTDEVICE static float Largest(const Loaded& loaded, float largest) {
    for (const float value : kps::ConvertVector<float>(loaded.Unpack()).val)
      largest = kps::MaxFunctor<float>()(largest, std::fabs(value));
    return largest;
  }

  HOSTDEVICE PHI_ALWAYS_INLINE void Store(const Loaded& loaded, float factor, int64_t row,
                                          int column) const {
    const auto codes = quantizer(kps::ConvertVector<float>(loaded.Unpack()), factor);
    int8_t* to = out + row * width + column;
    if (column + kWidth <= width && kps::IsAligned(to, kWidth)) return kps::WriteData(to, codes);
    PHI_UNROLL
    for (int i = 0; i < kWidth; ++i) {
      if (column + i < width) to[i] = codes[i];
    }
  }

  const T* x;
  int64_t x_stride;
  int64_t rows;
  int width;
  int groups;  // in a row
  funcs::norm::Quantizer quantizer;
  int8_t* out;
  float* scales;
};

template <typename T>
void Quantize(const CPUContext& /*ctx*/, const RowQuantizer<T>& q) {
  const int size = q.groups > 1 ? kGroup : q.width;
  for (int64_t i = 0; i < q.rows * q.groups; ++i) {
    const int64_t row = i / q.groups;
    const int first = static_cast<int>(i % q.groups) * size;
    float largest = 0;
    for (int k = first; k < first + size; k += kWidth) largest = q.Largest(q.Load(row, k), largest);
    const auto [scale, factor] = q.quantizer.FitTo(largest);
    q.scales[i] = scale;
    for (int k = first; k < std::min(first + size, q.width); k += kWidth)
      q.Store(q.Load(row, k), factor, row, k);
  }
}

#ifdef __CUDACC__
constexpr int kHeld = 4;  // vectors, by a thread
constexpr int kMostThreads = 1024;
constexpr int kGroupLanes = kGroup / kWidth;

template <typename T>
__global__ __launch_bounds__(kMostThreads) void QuantizeRows(RowQuantizer<T> q) {
  __shared__ kps::BlockCollectives::Storage storage;
  const int first = static_cast<int>(threadIdx.x) * kWidth,
            step = static_cast<int>(blockDim.x) * kWidth;
  const int64_t row = blockIdx.x;
  kps::WaitForPriorKernel();
  typename RowQuantizer<T>::Loaded held[kHeld];
#pragma unroll
  for (int i = 0; i < kHeld; ++i) held[i] = q.Load(row, first + i * step);
  float largest = 0;
  for (int k = first + kHeld * step; k < q.width; k += step)
    largest = q.Largest(q.Load(row, k), largest);
#pragma unroll
  for (const auto& loaded : held) largest = q.Largest(loaded, largest);
  const auto [scale, factor] = q.quantizer.FitTo(kps::BlockCollectives(storage).Max(largest));
  if (threadIdx.x == 0) q.scales[row] = scale;
#pragma unroll
  for (int i = 0; i < kHeld; ++i) {
    if (first + i * step < q.width) q.Store(held[i], factor, row, first + i * step);
  }
  for (int k = first + kHeld * step; k < q.width; k += step)
    q.Store(q.Load(row, k), factor, row, k);
}

// A thread has a vector of each of kRows rows.
template <typename T, int kRows>
__global__ __launch_bounds__(256) void QuantizeGroups(RowQuantizer<T> q,
                                                      kps::Divider<uint64_t> groups) {
  const auto band_and_group =
      groups.Divmod((uint64_t{blockIdx.x} * blockDim.x + threadIdx.x) / kGroupLanes);
  const auto first_row = static_cast<int64_t>(band_and_group[0]) * kRows;
  const auto group = static_cast<int>(band_and_group[1]),
             lane = static_cast<int>(threadIdx.x % kGroupLanes);
  const int column = group * kGroup + lane * kWidth;
  kps::WaitForPriorKernel();
  typename RowQuantizer<T>::Loaded held[kRows];
#pragma unroll
  for (int i = 0; i < kRows; ++i) held[i] = q.Load(min(first_row + i, q.rows - 1), column);
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    const auto [scale, factor] = q.quantizer.FitTo(
        kps::WarpReduce(q.Largest(held[i], 0), kps::MaxFunctor<float>(), kGroupLanes));
    if (first_row + i >= q.rows) continue;
    if (lane == 0) q.scales[(first_row + i) * q.groups + group] = scale;
    q.Store(held[i], factor, first_row + i, column);
  }
}

template <typename T>
void Quantize(const GPUContext& ctx, const RowQuantizer<T>& q) {
  // A few rows are done soonest by many threads, and many rows by threads with more in flight.
  const bool has_few_rows = q.rows <= ctx.GetSMCount();
  if (q.groups == 1 && q.width > kGroup) {
    const int warps = numeric::DivUp(q.width, kWidth * kps::kWarpSize * (has_few_rows ? 1 : kHeld));
    return Launch<QuantizeRows<T>>(
        ctx, {q.rows, dim3(std::min(warps * kps::kWarpSize, kMostThreads))}, q);
  }
  const auto launch = [&](auto rows) {
    constexpr int kRows = decltype(rows)::value;
    Launch<QuantizeGroups<T, kRows>>(
        ctx, GetGpuLaunchConfig1D(256, numeric::DivUp(q.rows, kRows) * q.groups * kGroupLanes), q,
        kps::Divider<uint64_t>(q.groups));
  };
  if (has_few_rows) return launch(std::integral_constant<int, 1>());
  launch(std::integral_constant<int, kHeld>());
}
#endif

}  // namespace

void DynamicQuantInferMeta(const MetaTensor& x, DataType out_dtype, int group_size, MetaTensor* out,
                           MetaTensor* scale) {
  const ArgumentChecks check("dynamic_quant");
  check.Dtype("x", x, kDataTypes<float, float16, bfloat16>);
  check.Dtype("out_dtype", out_dtype, {DataType::INT8, DataType::FLOAT8_E4M3FN});
  check.That(group_size == -1 || group_size == kGroup, "group_size must be -1 or 128, but is %d",
             group_size);
  DDim dims = x.dims();
  check.That(dims.size() >= 1, "x must have at least one axis, but has shape %s", dims);
  int64_t& width = dims[dims.size() - 1];
  check.That(width <= linear::kMostExtent, "x must have at most 2^30 columns, but has shape %s",
             dims);
  linear::CheckRows(check, "x", x);
  width = group_size < 0 ? 1 : std::max<int64_t>(numeric::DivUp(width, kGroup), 1);
  check.SetOutputs({{"out", out, out_dtype, x.dims()}, {"scale", scale, DataType::FLOAT32, dims}});
}

template <typename T, typename Context>
void DynamicQuantKernel(const Context& ctx, const DenseTensor& x, DataType out_dtype,
                        int group_size, DenseTensor* out, DenseTensor* scale) {
  PHI_OPEN_KERNEL(dynamic_quant, T, DynamicQuantInferMeta, ctx, x, out_dtype, group_size, out,
                  scale);
  if (scale->numel() == 0) return;
  const int last = x.dims().size() - 1;
  const int64_t groups = scale->dims()[last];
  Quantize(ctx,
           RowQuantizer<T>{x.data<T>(), linear::RowStride(x).value_or(0), scale->numel() / groups,
                           static_cast<int>(x.dims()[last]), static_cast<int>(groups),
                           funcs::norm::Quantizer::Symmetric(out_dtype),
                           static_cast<int8_t*>(out->data()), scale->data<float>()});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(dynamic_quant, phi::DynamicQuantKernel, float, phi::float16,
                             phi::bfloat16) {}

// clang-format off
PD_REGISTER_OP(dynamic_quant)
    .Doc("Quantises x with a scale for each row, or for each group of a row, so that out * scale is x.")
    .Input("x", "[..., K]. Its rows may be any one stride apart.")
    .Attr("out_dtype", phi::DataType::FLOAT8_E4M3FN, "float8_e4m3fn, or int8, which rounds halves to even.")
    .Attr("group_size", -1, "-1 for whole rows, or 128.")
    .Output("out", "Shaped like x, within +-448 or +-127.").DtypeVaries()
    .Output("scale", "The largest magnitude, or 1e-10, over that bound: float32 [..., 1] or [..., ceil(K / 128)].").Dtype(phi::DataType::FLOAT32)
    .InferMeta<phi::DynamicQuantInferMeta>();
// clang-format on
