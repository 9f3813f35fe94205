// One launch, no sort and no scratch. A team of blocks takes each row. On Hopper that is a cluster,
// which gives every SM work when rows are few, and shortens an unlucky row's extra rounds when they
// are many. The portable path is the same code with teams of one block.
#include "kernels/sampling/common/team_launch.cuh"
#include "kernels/sampling/common/team_pool.cuh"
#include "kernels/sampling/common/team_randomness.cuh"
#include "kernels/sampling/passes/best_first.cuh"
#include "kernels/sampling/small/warp_launch.cuh"
#include "kernels/sampling/small/warp_pool.cuh"
#include "kernels/sampling/top_p/top_p_sampling_call.h"

namespace phi::sampling {
namespace {

template <typename T, bool kHasTopK>
__global__ __maxnreg__(tuning::kOnePass.registers) void TopPRows(
    const __grid_constant__ TopPCall<T> call, const Spans spans) {
  __shared__ TeamRowStorage row_storage;
  __shared__ RereadInbox rereads;
  __shared__ TeamRandomness randomness;
  __shared__ PassStorage storage;  // it takes no room without a top k

  const int64_t index = kps::Team::id();
  TeamRow row(row_storage, ValuesOf(call.x, index), spans);
  const RowPasses<kps::VectorRow<T>> passes{row, storage};
  if constexpr (kHasTopK) TopKBound::Prepare(storage.bound);
  kps::WarmArgument(call);
  row.Start();
  const float p = call.ps[index];
  const float threshold = call.thresholds[index];
  randomness.Send(row.team, call, index);

  constexpr ProbabilityWeights kWeights;
  const auto report_span = [&](int span, auto note) {
    float max = NAN;
    const Mass mass = WarpSumVectors<1>(row.values, row.Begin(span), row.Begin(span + 1),
                                        [&](auto& sums, float value, int /*first*/, float) {
                                          max = fmaxf(max, value);
                                          sums[0].Add(kWeights(value, value >= threshold));
                                        })[0];
    note(max, max);
    row.team.WarpSendToAll(&row.reports()[span], {mass, kps::WarpMax(max)});
  };
  const int messages = spans.count + TeamRandomness::kMessages;
  [[maybe_unused]] Maxima maxima{};
  if constexpr (kHasTopK) {
    maxima = FindMaxima(passes, call.k, messages, report_span);
  } else {
    row.ForEachOwnSpan([&](int span, int /*turn*/) { report_span(span, [](float, float) {}); });
    row.team.Receive(messages);
  }

  TeamPool pool(row, rereads, kWeights, Token::LastWithValue(threshold));
  const Token token = SampleNucleus(pool, p, call.truncated, randomness.BitsFor());
  if (row.is_leader()) call.Write(index, token);

  if constexpr (kHasTopK) {
    LogSoftmax unwanted{};
    WriteBestFirst(passes, maxima, call.k, &unwanted, call.TopKWriter(index));
  }
}

template <typename T>
__global__ __launch_bounds__(kWarpRowThreads) void TopPShortRows(
    const __grid_constant__ TopPCall<T> call) {
  kps::WaitForPriorKernel();
  const kps::RandomStream stream = kps::BlockOpenStream(call.random);
  ForEachWarpRow(call.x, [&](const WarpRow& row, int64_t index) {
    WarpPool pool(row, ProbabilityWeights(), Token::LastWithValue(call.thresholds[index]));
    const Token token = SampleNucleus(pool, call.ps[index], call.truncated,
                                      WarpBitsFor(call.RandomnessOf(index, stream)));
    if (kps::LaneId() == 0) call.Write(index, token);
    if (call.k > 0) row.WriteBestFirst(call.k, call.TopKWriter(index));
  });
}

}  // namespace

template <typename T>
void SampleRows(const GPUContext& ctx, const TopPCall<T>& call) {
  constexpr const char* kOp = "top_p_sampling";
  if (SuitsWarps(ctx, call.x)) return LaunchWarps<TopPShortRows<T>>(ctx, kOp, call);
  if (call.k > 0) return LaunchTeams<TopPRows<T, true>, tuning::kTwoPasses>(ctx, kOp, call);
  LaunchTeams<TopPRows<T, false>, tuning::kOnePass>(ctx, kOp, call);
}

template void SampleRows(const GPUContext&, const TopPCall<float>&);
template void SampleRows(const GPUContext&, const TopPCall<float16>&);
template void SampleRows(const GPUContext&, const TopPCall<bfloat16>&);

}  // namespace phi::sampling
