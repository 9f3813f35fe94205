#include "kernels/softmax/softmax.h"
#include "kernels/softmax/softmax_columns.cuh"
#include "kernels/softmax/softmax_staged.cuh"

namespace phi::softmax {
namespace {

// Along the last axis, a thread's stores would each fill little of a sector. So the block's rows go
// out together, through shared memory.
template <typename T, int kMost>
__global__ __launch_bounds__(tuning::kShortThreads) void SoftmaxShort(const Columns<T> columns) {
  __shared__ T rows[tuning::kShortThreads * kMost];
  const ShortColumn<kMost> column{static_cast<int>(columns.length), columns.step()};
  const int64_t first = int64_t{blockIdx.x} * tuning::kShortThreads, own = first + threadIdx.x;
  const bool is_staged = column.step == 1 && column.length > 2;
  const T* from = columns.From(own);
  T* to = is_staged ? rows + threadIdx.x * column.length : columns.To(own);
  kps::WaitForPriorKernel();
  if (own < columns.count) SoftmaxRows<T>::Run(column, from, to);
  if (!is_staged) return;
  __syncthreads();
  const int count =
      static_cast<int>(min(columns.count - first, int64_t{tuning::kShortThreads})) * column.length;
  T* out = columns.out + first * column.length;
#pragma unroll
  for (int i = 0; i < kMost; ++i) {
    const int at = i * tuning::kShortThreads + static_cast<int>(threadIdx.x);
    if (at < count) out[at] = rows[at];
  }
}

template <typename T, int kMost = 2>
void LaunchShort(const GPUContext& ctx, const Columns<T>& columns) {
  if constexpr (kMost < tuning::kShortColumn) {
    if (columns.length > kMost) return LaunchShort<T, 2 * kMost>(ctx, columns);
  }
  Launch<SoftmaxShort<T, kMost>>(ctx, GetGpuLaunchConfig1D(tuning::kShortThreads, columns.count),
                                 columns);
}

}  // namespace

template <typename T>
void Softmax(const GPUContext& ctx, const Columns<T>& columns) {
  const bool has_vectors = columns.step() == 1 && columns.length % kps::kVectorWidth<T> == 0;
  if (!has_vectors && columns.length <= tuning::kShortColumn) return LaunchShort(ctx, columns);
  if (columns.step() > 1) return LaunchColumns(ctx, columns);

  const SoftmaxRows<T> rows{columns.x, columns.out, columns.length};
  if constexpr (sizeof(T) <= sizeof(float)) {
    if (LaunchStaged(ctx, columns.count, rows)) return;
  }
  funcs::ForEachRow<T>(ctx, {columns.count, columns.length}, rows);
}

template void Softmax(const GPUContext&, const Columns<float>&);
template void Softmax(const GPUContext&, const Columns<double>&);
template void Softmax(const GPUContext&, const Columns<float16>&);
template void Softmax(const GPUContext&, const Columns<bfloat16>&);

}  // namespace phi::softmax
