#include <algorithm>

#include "kernels/softmax/softmax.h"
#include "kernels/softmax/softmax_staged.cuh"

namespace phi::softmax {
namespace {

// A thread's share of a column: the elements first, first + step and so on.
struct ColumnShare : funcs::detail::Recomputes {
  template <typename Function>
  __device__ void ForEach(Function function) const {
    for (int64_t i = first; i < end; i += step) function(funcs::detail::ElementCursor<int64_t>{i});
  }

  // In float64, since the chain may be long.
  template <template <typename> class Reducer, typename Real, typename Term>
  __device__ Real Reduce(Reducer<Real> /*reducer*/, const Term& term) const {
    const Reducer<double> wide;
    double total[] = {wide.initial()};
    ForEach([&](auto cursor) { total[0] = wide(total[0], term(cursor)); });
    kps::Reduce(kps::AlongY<kps::kMaxBlockThreads, kps::Order::kSerial>(), total, wide);
    return static_cast<Real>(total[0]);
  }

  int64_t first;
  int64_t step;
  int64_t end;
};

// A lane has a column, which the block's warps share.
template <typename T>
__global__ __launch_bounds__(kps::kMaxBlockThreads) void SoftmaxColumns(const Columns columns,
                                                                        const T* x, T* out) {
  const int64_t column = int64_t{blockIdx.x} * kps::kWarpSize + threadIdx.x;
  const ColumnShare share{{},
                          threadIdx.y * columns.stride,
                          blockDim.y * columns.stride,
                          column < columns.count ? columns.length * columns.stride : 0};
  kps::WaitForPriorKernel();
  SoftmaxRows<T>::Run(share, x + columns.Start(column), out + columns.Start(column));
}

}  // namespace

template <typename T>
void Softmax(const GPUContext& ctx, const Columns& columns, const T* x, T* out) {
  if (columns.stride == 1) {
    const SoftmaxRows<T> rows{x, out, columns.length};
    if constexpr (sizeof(T) <= sizeof(float)) {
      if (LaunchStaged(ctx, columns.count, rows)) return;
    }
    return funcs::ForEachRow<T>(ctx, {columns.count, columns.length}, rows);
  }
  const auto warps = std::min<int64_t>(
      numeric::DivUp(columns.length, tuning::kColumnElementsPerWarp), kps::kWarpSize);
  Launch<SoftmaxColumns<T>>(ctx, GetGpuLaunchConfig1D(dim3(kps::kWarpSize, warps), columns.count),
                            columns, x, out);
}

template void Softmax(const GPUContext&, const Columns&, const float*, float*);
template void Softmax(const GPUContext&, const Columns&, const double*, double*);
template void Softmax(const GPUContext&, const Columns&, const float16*, float16*);
template void Softmax(const GPUContext&, const Columns&, const bfloat16*, bfloat16*);

}  // namespace phi::softmax
