// How a batch is laid over the GPU. It changes the speed, and never a result.
#pragma once

#include <algorithm>
#include <cstdint>

namespace phi::sampling {

inline constexpr int kMaxTeamBlockThreads = 512;
// An SM holds two blocks of twelve warps, but only one of sixteen.
inline constexpr int kPairedBlockWarps = 12;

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
  int passes;  // over every row
  int sm_count;
  int max_cluster_blocks;
};

inline TeamPlan PlanTeams(const TeamProblem& problem) {
  const auto divide_up = [](int a, int b) { return (a + b - 1) / b; };
  const int tiles = divide_up(problem.row_vectors, problem.tile_vectors);

  // With few rows, time is latency, so each warp gets one tile. With many, a warp takes 8 KiB or
  // more: fewer warps then repeat a row's serial steps, yet the rows in flight still fit in L2.
  const bool is_few = problem.rows * tiles <= int64_t{32} * problem.sm_count;
  // Each pass adds such steps, so with rows to spare a warp takes that much for each.
  const bool has_spare_rows = 2 * problem.rows >= 3 * problem.sm_count;
  const int warps =
      is_few ? tiles : divide_up(problem.row_vectors, 512 * (has_spare_rows ? problem.passes : 1));
  const int max_blocks = std::min(problem.max_cluster_blocks, is_few ? 16 : 8);
  // Eight warps to a block, or four busy ones while SMs would otherwise stand idle.
  int blocks = 1;
  const auto busy_warps = [&] { return 2 * blocks * problem.rows <= problem.sm_count ? 4 : 8; };
  while (2 * blocks <= max_blocks && blocks * busy_warps() < warps) blocks *= 2;

  // It takes eight warps to search a tile in one step, even if some have no span to read.
  const int search_warps = std::min(divide_up(problem.row_vectors, 32), 8);
  // A cluster of more than 8 blocks must be able to run on 8 SMs.
  const bool shares_sms =
      blocks > 8 || (blocks > 1 && blocks * problem.rows > problem.sm_count / 2);
  const int most_warps = shares_sms ? kPairedBlockWarps : kMaxTeamBlockThreads / 32;
  const int threads = 32 * std::clamp(divide_up(warps, blocks), search_warps, most_warps);

  const int span_tiles = divide_up(tiles, threads);
  const int span_count = divide_up(divide_up(tiles, span_tiles), blocks) * blocks;
  // A quarter of a flat row settles most candidates.
  const int team_warps = blocks * threads / 32;
  const int first_reread = divide_up(span_count, 4 * team_warps) * team_warps;
  return {blocks, threads, {span_tiles * problem.tile_vectors, span_count, first_reread}};
}

}  // namespace phi::sampling
