// top_logprobs on the GPU: the first two passes of sample_logits, and then the list in order.
#include "kernels/sampling/common/team_launch.cuh"
#include "kernels/sampling/passes/best_first.cuh"
#include "kernels/sampling/small/warp_launch.cuh"
#include "kernels/sampling/top_logprobs/top_logprobs_call.h"

namespace phi::sampling {
namespace {

template <typename T>
__global__ __maxnreg__(tuning::kTwoPasses.registers) void TopLogprobRows(
    const __grid_constant__ TopLogprobsCall<T> call, const Spans spans) {
  __shared__ TeamRowStorage row_storage;
  __shared__ PassStorage storage;

  const int64_t index = kps::Team::id();
  TeamRow row(row_storage, ValuesOf(call.x, index), spans);
  const RowPasses<kps::VectorRow<T>> passes{row, storage};
  TopKBound::Prepare(storage.bound);
  row.Start();
  const Maxima maxima = FindMaxima(passes, call.n, 0);
  LogSoftmax log_softmax{true, maxima.best};
  WriteBestFirst(passes, maxima, call.n, &log_softmax, call.Writer(index, log_softmax));
}

template <typename T>
__global__ __launch_bounds__(kWarpRowThreads) void TopLogprobShortRows(
    const __grid_constant__ TopLogprobsCall<T> call) {
  kps::WaitForPriorKernel();
  ForEachWarpRow(call.x, [&](const WarpRow& row, int64_t index) {
    const LogSoftmax log_softmax = row.LogSoftmaxOf(true, row.Max());
    row.WriteBestFirst(call.n, call.Writer(index, log_softmax));
  });
}

}  // namespace

template <typename T>
void RankRows(const GPUContext& ctx, const TopLogprobsCall<T>& call) {
  constexpr const char* kOp = "top_logprobs";
  if (SuitsWarps(ctx, call.x)) return LaunchWarps<TopLogprobShortRows<T>>(ctx, kOp, call);
  LaunchTeams<TopLogprobRows<T>, tuning::kTwoPasses>(ctx, kOp, call);
}

template void RankRows(const GPUContext&, const TopLogprobsCall<float>&);
template void RankRows(const GPUContext&, const TopLogprobsCall<float16>&);
template void RankRows(const GPUContext&, const TopLogprobsCall<bfloat16>&);

}  // namespace phi::sampling
