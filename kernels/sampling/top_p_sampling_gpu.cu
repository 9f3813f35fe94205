// One launch, no sort and no scratch. A team of blocks takes each row. On Hopper that is a cluster,
// which gives every SM work when rows are few, and shortens an unlucky row's extra rounds when they
// are many. The portable path is the same code with teams of one block.
#include "kernels/sampling/team_pool.cuh"
#include "kernels/sampling/top_k.cuh"
#include "kernels/sampling/top_p_sampling_impl.h"
#include "phi/core/launch.cuh"
#include "phi/core/logging.h"
#include "phi/core/report_fault.h"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/random_source.cuh"

namespace phi::sampling {
namespace {

// 80 registers hold a tile without spilling it, and leave room for three blocks of 256 on an SM.
template <typename T>
__global__ __maxnreg__(80) void TopPRows(const TopPCall<T> call, const Spans spans) {
  __shared__ kps::Team::Storage team_storage;
  __shared__ TeamPoolStorage pool_storage;
  __shared__ kps::Bits128 random_bits[kBlocksPerRow];

  kps::Team team(team_storage);
  kps::WaitForPriorKernel();
  const int64_t row = team.id();
  const float p = call.ps[row];
  const float threshold = call.thresholds[row];

  // The last warp has the fewest spans, often none, so it makes the random bits for the whole team.
  if (team.warp_id() == team.warp_count() - 1) {
    const kps::RandomStream stream = kps::WarpOpenStream(call.random, call.x.count);
    const int block = kps::LaneId() % kBlocksPerRow;
    const kps::Bits128 bits = call.RandomnessOf(row, stream).Block(block);
    for (int to = kps::LaneId() / kBlocksPerRow; to < team.size();
         to += kps::kWarpSize / kBlocksPerRow) {
      team.Send(to, &random_bits[block], bits);
    }
  }

  TeamPool<T> pool(team, pool_storage, call.x[row], call.x.vocabulary, spans, threshold,
                   kBlocksPerRow);
  const Token token = SampleNucleus(pool, p, call.truncated, [&](int round) {
    return round % 2 == 0 ? random_bits[round / 2].low : random_bits[round / 2].high;
  });
  if (team.rank() == 0 && threadIdx.x == 0 && !call.Write(row, token)) {
    ReportDataFault(call.data_faults, kSamplingRowFault);
  }
}

}  // namespace

template <typename T>
void SampleRows(const GPUContext& ctx, const TopPCall<T>& call) {
  const Rows<T>& x = call.x;
  const TeamPlan plan = PlanTeams(
      {x.count, kps::VectorRow<T>::MostVectors(x.data, x.stride, x.vocabulary),
       kTileDepth<T> * kps::kWarpSize, ctx.GetSMCount(), MaxClusterBlocks<TopPRows<T>>(ctx)});
  VLOG(3) << "top_p_sampling variant: " << (plan.blocks > 1 ? "cluster" : "single block") << ", "
          << plan.blocks << " x " << plan.threads << " threads per row, " << plan.spans.count
          << " spans";
  Launch<TopPRows<T>>(ctx, {x.count * plan.blocks, plan.threads, plan.blocks}, call, plan.spans);
}

template <typename T>
void SelectTopK(const GPUContext& ctx, const TopKCall<T>& call) {
  Launch<TopKRows<T>>(ctx, {call.x.count, kTopKThreads}, call);
}

}  // namespace phi::sampling

PD_REGISTER_KERNEL(top_p_sampling, GPU, ALL_LAYOUT, phi::TopPSamplingKernel, float, phi::float16,
                   phi::bfloat16) {
  phi::sampling::DescribeIntegerSlots(kernel);
}
