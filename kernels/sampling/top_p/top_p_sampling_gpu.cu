// One launch, no sort and no scratch. A team of blocks takes each row. On Hopper that is a cluster,
// which gives every SM work when rows are few, and shortens an unlucky row's extra rounds when they
// are many. The portable path is the same code with teams of one block.
#include "kernels/sampling/common/team_launch.cuh"
#include "kernels/sampling/common/team_pool.cuh"
#include "kernels/sampling/common/team_randomness.cuh"
#include "kernels/sampling/top_p/top_k.cuh"
#include "kernels/sampling/top_p/top_p_sampling_call.h"
#include "phi/core/report_fault.h"

namespace phi::sampling {
namespace {

template <typename T>
__global__ __maxnreg__(tuning::kRegisters) void TopPRows(const TopPCall<T> call,
                                                         const Spans spans) {
  __shared__ TeamRowStorage row_storage;
  __shared__ TeamPoolStorage pool_storage;
  __shared__ TeamRandomness randomness;

  const int64_t index = kps::Team::id();
  TeamRow<T> row(row_storage, call.x[index], call.x.vocabulary, spans);
  row.Start();
  const float p = call.ps[index];
  const float threshold = call.thresholds[index];
  randomness.Send(row.team, call, index);

  constexpr ProbabilityWeights kWeights;
  row.ForEachOwnSpan([&](int span, int /*turn*/) {
    float max = NAN;
    const Mass mass = WarpSumVectors<1>(row.values, row.Begin(span), row.Begin(span + 1),
                                        [&](auto& sums, float value, int /*first*/) {
                                          max = fmaxf(max, value);
                                          sums[0].Add(kWeights(value, value >= threshold));
                                        })[0];
    row.team.WarpSendToAll(&pool_storage.spans[span], {mass, kps::WarpMax(max)});
  });
  row.team.Receive(spans.count + TeamRandomness::kMessages);

  TeamPool pool(row, pool_storage, kWeights, Token::LastWithValue(threshold));
  const Token token = SampleNucleus(pool, p, call.truncated, randomness.BitsFor());
  if (row.is_leader() && !call.Write(index, token)) {
    ReportDataFault(call.data_faults, kSamplingRowFault);
  }
}

}  // namespace

template <typename T>
void SampleRows(const GPUContext& ctx, const TopPCall<T>& call) {
  LaunchTeams<TopPRows<T>>(ctx, "top_p_sampling", call, /*passes=*/1);
}

template <typename T>
void SelectTopK(const GPUContext& ctx, const TopKCall<T>& call) {
  Launch<TopKRows<T>>(ctx, {call.x.count, kTopKThreads}, call);
}

template void SampleRows(const GPUContext&, const TopPCall<float>&);
template void SampleRows(const GPUContext&, const TopPCall<float16>&);
template void SampleRows(const GPUContext&, const TopPCall<bfloat16>&);
template void SelectTopK(const GPUContext&, const TopKCall<float>&);
template void SelectTopK(const GPUContext&, const TopKCall<float16>&);
template void SelectTopK(const GPUContext&, const TopKCall<bfloat16>&);

}  // namespace phi::sampling
