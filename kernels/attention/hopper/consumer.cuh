// A consumer warpgroup, which takes 64 queries of each job through the keys. kernel.cuh has the
// picture.
#pragma once

#include <cstddef>

#include "kernels/attention/hopper/plan.cuh"
#include "kernels/attention/portable/slow_path.cuh"

namespace phi::attention::hopper {

template <typename P>
class Consumer {
 public:
  __device__ Consumer(const Arguments<P>& arguments, Stages<P>& stages, int warp)
      : arguments_(arguments), p_(arguments.problem), stages_(stages), warp_(warp) {}

  __device__ void Run() {
    for (uint32_t number = blockIdx.x; number < arguments_.schedule.count(); number += gridDim.x) {
      const Job job = arguments_.schedule.JobOf(p_, number);
      if (PHI_UNLIKELY(!job.exists())) continue;
      const int steps = KeyTilesFor<P::kKeys>(p_, job, job.first_query, P::kQueries);
      const int own_steps =
          KeyTilesFor<P::kKeys>(p_, job, job.first_query + group_row(), kps::kWarpgroupRows);
      Softmax softmax;
      if (steps > 0) {
        stages_.q_ring.WaitUntilFull(job_step_);
        if (own_steps > 0) {
          MainLoop(job, own_steps, softmax);
        } else {
          stages_.q_ring.WarpRelease(job_step_);
        }
        ++job_step_;
        for (int tile = own_steps; tile < steps; ++tile) SkipKeys();
      }
      const RowSet non_finite =
          Epilogue(p_, job, job.first_query + warp_row(), softmax, arguments_.has_output_vectors);
      if (PHI_UNLIKELY(non_finite != 0))
        atomicOr(&stages_.non_finite_jobs[warp_ / 4], BitOf(number));
    }
    RedoNonFiniteJobs();
  }

 private:
  using T = typename P::T;
  using Softmax = OnlineSoftmax<T, P::kHead>;
  using Scores = kps::Accumulator<P::kKeys>;
  using Weights = kps::Fragment[P::kKeys / 16];

  __device__ int group_row() const { return warp_ / 4 * kps::kWarpgroupRows; }
  __device__ int warp_row() const { return warp_ * kWarpQueries; }
  __device__ static int StageOf(uint32_t step) {
    return kps::StageRing<P::kKeyStages>::StageOf(step);
  }

  // Jobs that share a bit are all redone, which changes none that was right.
  __device__ static uint32_t BitOf(uint32_t number) { return 1U << number / gridDim.x % 32; }

  // Once every consumer is done, the stages are free, and the first group takes them over.
  __device__ void RedoNonFiniteJobs() const {
    constexpr int kConsumerThreads = P::kGroups * kps::kWarpgroupSize;
    if (warp_ >= 4) {
      asm volatile("bar.arrive 2, %0;" ::"n"(kConsumerThreads) : "memory");
      return;
    }
    asm volatile("bar.sync 2, %0;" ::"n"(kConsumerThreads) : "memory");
    uint32_t any = 0;
    for (const uint32_t turns : stages_.non_finite_jobs) any |= turns;
    if (PHI_UNLIKELY(any != 0)) Redo(arguments_, stages_);
  }

  // Inlined, it disturbs the registers of the fast paths, which with a key bias costs them 8%.
  __device__ __noinline__ static void Redo(const Arguments<P>& arguments, Stages<P>& stages) {
    using Tiles = LoopTiles<T, P::kHead, P::kKeys>;
    static_assert(sizeof(Tiles) <= offsetof(Stages<P>, q_ring));
#pragma unroll 1
    for (uint32_t number = blockIdx.x; number < arguments.schedule.count(); number += gridDim.x) {
#pragma unroll 1
      for (int group = 0; group < P::kGroups; ++group) {
        if ((stages.non_finite_jobs[group] & BitOf(number)) == 0) continue;
        Job job = arguments.schedule.JobOf(arguments.problem, number);
        job.first_query += group * kps::kWarpgroupRows;
        AttendSlowly(arguments.problem, job, reinterpret_cast<Tiles&>(stages),
                     arguments.has_output_vectors);
      }
    }
  }

  __device__ void MainLoop(const Job& job, int steps, Softmax& softmax) {
    Scores scores;
    Weights weights;
    const auto keep = [&](int part, const AlignedVector<float, 8>& values) {
      weights[part] = detail::BitCast<kps::Fragment>(kps::ConvertVector<T>(values));
    };
    const auto adjust = [&](int tile) {
      if (!P::kHoldsQueries && tile == steps - 1) stages_.q_ring.WarpRelease(job_step_);
      ScaleAndAddBias(job, tile * P::kKeys, scores);
      stages_.k_ring.WarpRelease(step_);
      Mask(p_, job, job.first_query + warp_row(), tile * P::kKeys, scores);
    };
    if constexpr (P::kHoldsQueries) {
#pragma unroll
      for (int part = 0; part < P::kHead / 16; ++part)
        queries_[part] =
            kps::LoadFragment(stages_.q[stages_.q_ring.StageOf(job_step_)], warp_row(), 16 * part);
      stages_.q_ring.WarpRelease(job_step_);
    }
    if constexpr (P::kOverlaps) {
      BeginScores(scores);
      kps::FinishProduct(scores);
      adjust(0);
      softmax.FirstTile(scores, keep);
#pragma unroll 1
      for (int tile = 1; tile < steps; ++tile) {
        ++step_;
        BeginScores(scores);
        BeginOutput(step_ - 1, weights, softmax);
        kps::FinishProduct<1>(scores);
        adjust(tile);
        FinishOutput(step_ - 1, softmax);
        softmax.NextTileSpeculatively(scores, keep);
      }
      BeginOutput(step_, weights, softmax);
      FinishOutput(step_++, softmax);
    } else {
#pragma unroll 1
      for (int tile = 0; tile < steps; ++tile) {
        BeginScores(scores);
        kps::FinishProduct(scores);
        adjust(tile);
        softmax.NextTile(scores, keep);
        BeginOutput(step_, weights, softmax);
        FinishOutput(step_++, softmax);
      }
    }
  }

  // For keys that only the block's other queries see.
  __device__ void SkipKeys() {
    stages_.k_ring.WaitUntilFull(step_);
    stages_.k_ring.WarpRelease(step_);
    stages_.v_ring.WaitUntilFull(step_);
    stages_.v_ring.WarpRelease(step_++);
  }

  __device__ void BeginScores(Scores& scores) const {
    stages_.k_ring.WaitUntilFull(step_);
    const auto& keys = stages_.k[StageOf(step_)];
    if constexpr (P::kHoldsQueries) {
      kps::BeginMultiplyTransposed(scores, queries_, keys);
    } else {
      kps::BeginMultiplyTransposed(scores, stages_.q[stages_.q_ring.StageOf(job_step_)],
                                   group_row(), keys);
    }
  }

  __device__ void ScaleAndAddBias(const Job& job, int first_key, Scores& scores) const {
    const auto& stage = stages_.bias[StageOf(step_)];
    if constexpr (P::kBias == BiasKind::kNone) {
      Scale(p_, scores);
    } else if constexpr (P::kBias == BiasKind::kPerKey) {
      stage.AddTo(scores, ScaleInLog2Units(p_), lane_in_quad_);
    } else if (arguments_.has_map[kFullBias]) {
#pragma unroll
      for (int part = 0; part < P::kKeys / 16; ++part) {
        const auto biases = kps::ConvertVector<float>(
            detail::BitCast<AlignedVector<T, 8>>(kps::LoadFragment(stage, warp_row(), 16 * part)));
#pragma unroll
        for (int i = 0; i < 8; ++i) AddBias(scores[8 * part + i], InLog2Units(biases[i]));
      }
    } else {
      ScaleAndGatherBias(p_, job, job.first_query + warp_row(), first_key, scores);
    }
  }

  __device__ void AddBias(float& score, float bias) const {
    score = fmaf(score, ScaleInLog2Units(p_), bias);
  }

  __device__ void BeginOutput(uint32_t step, const Weights& weights, Softmax& softmax) const {
    stages_.v_ring.WaitUntilFull(step);
    kps::BeginMultiplyAdd(softmax.output, weights, stages_.v[StageOf(step)]);
  }

  __device__ void FinishOutput(uint32_t step, Softmax& softmax) const {
    kps::FinishProduct(softmax.output);
    stages_.v_ring.WarpRelease(step);
  }

  const Arguments<P>& arguments_;
  const Problem<T>& p_;
  Stages<P>& stages_;
  int warp_;
  // Through a shuffle, or ptxas would work it out again for each tile, to spare the redo a
  // register.
  int lane_in_quad_ = kps::WarpBroadcast(kps::LaneId() % 4, kps::LaneId());
  kps::Fragment queries_[P::kHead / 16];
  uint32_t job_step_ = 0;  // in the ring of queries
  uint32_t step_ = 0;      // in the rings of keys and values
};

}  // namespace phi::attention::hopper
