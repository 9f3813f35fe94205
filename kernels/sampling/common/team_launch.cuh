#pragma once

#include "kernels/sampling/common/rows.h"
#include "kernels/sampling/common/span_sum.cuh"
#include "kernels/sampling/common/team_plan.h"
#include "kernels/sampling/common/team_row.cuh"
#include "phi/core/launch.cuh"
#include "phi/core/logging.h"

namespace phi::sampling {

// Runs kKernel(call, spans), with a team for each row of call.x.
template <auto kKernel, const tuning::Budget& kBudget, template <typename> class Call, typename T>
void LaunchTeams(const GPUContext& ctx, const char* op, const Call<T>& call) {
  const Rows<T>& x = call.x;
  const TeamPlan plan = PlanTeams(
      {x.count, kps::VectorRow<T>::MostVectors(x.data, x.stride, x.vocabulary),
       kTileDepth<kps::VectorRow<T>> * kps::kWarpSize, kBudget, ctx.GetSMCount(),
       MaxClusterBlocks<kKernel, 32 * kBudget.paired_warps(),
                        TeamSharedBytes(kMaxTeamBlockThreads, kMaxTeamBlockThreads)>(ctx)});
  VLOG(3) << op << " variant: " << (plan.blocks > 1 ? "cluster" : "single block") << ", "
          << plan.blocks << " x " << plan.threads << " threads per row, " << plan.spans.count
          << " spans";
  Launch<kKernel>(ctx,
                  {x.count * plan.blocks, plan.threads, plan.blocks,
                   TeamSharedBytes(plan.spans.count, plan.threads)},
                  call, plan.spans);
}

}  // namespace phi::sampling
