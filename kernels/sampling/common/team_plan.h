// How a batch is laid over the GPU. It changes the speed, and never a result.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/sampling/tuning.h"

namespace phi::sampling {

inline constexpr int kMaxTeamBlockThreads = 512;

struct Spans {
  int vectors;       // in each; a whole number of tiles
  int count;         // a multiple of the team's size, so that every block sends in every exchange
  int first_reread;  // how many to read again before looking at the bound; such a multiple too
};

struct TeamPlan {
  int blocks;
  int threads;
  Spans spans;
};

struct TeamProblem {
  int64_t rows;
  int row_vectors;
  int tile_vectors;
  tuning::Budget budget;
  int sm_count;
  int max_cluster_blocks;
};

inline TeamPlan PlanTeams(const TeamProblem& problem) {
  const auto divide_up = [](int a, int b) { return (a + b - 1) / b; };
  const int tiles = divide_up(problem.row_vectors, problem.tile_vectors);

  const tuning::Budget& budget = problem.budget;
  const auto exceeds = [&](int64_t per_sm) {
    return problem.rows * tiles > per_sm * problem.sm_count;
  };
  const bool is_few = !exceeds(budget.few_tiles_per_sm);
  const bool is_many = budget.many_tiles_per_sm > 0 && exceeds(budget.many_tiles_per_sm);
  const int warp_vectors = tuning::kVectorsPerWarp * (is_many ? 2 : 1);
  const int warps = is_few ? tiles : divide_up(problem.row_vectors, warp_vectors);

  const int max_blocks =
      std::min(problem.max_cluster_blocks,
               is_few ? tuning::kMostBlocksForFewRows : tuning::kMostBlocksForManyRows);
  int blocks = 1;
  const auto busy_warps = [&] {
    if (is_many) return budget.warps_for_many;
    const bool has_idle_sms = 2 * blocks * problem.rows <= problem.sm_count;
    return has_idle_sms ? tuning::kBusyWarpsWithIdleSms : tuning::kBusyWarps;
  };
  while (2 * blocks <= max_blocks && blocks * busy_warps() < warps) blocks *= 2;

  const int search_warps = std::min(divide_up(problem.row_vectors, 32),
                                    is_many ? budget.warps_for_many : tuning::kSearchWarps);
  // A cluster of more than 8 blocks must be able to run on 8 SMs.
  const bool shares_sms = blocks > kps::kPortableClusterBlocks ||
                          (blocks > 1 && blocks * problem.rows > problem.sm_count / 2);
  const int most_warps = shares_sms ? budget.paired_warps() : kMaxTeamBlockThreads / 32;
  const int threads = 32 * std::clamp(divide_up(warps, blocks), search_warps, most_warps);

  const int span_tiles = divide_up(tiles, threads);
  const int span_count = divide_up(divide_up(tiles, span_tiles), blocks) * blocks;
  const int team_warps = blocks * threads / 32;
  const int first_reread = divide_up(span_count, tuning::kRereadParts * team_warps) * team_warps;
  return {blocks, threads, {span_tiles * problem.tile_vectors, span_count, first_reread}};
}

}  // namespace phi::sampling
