// Paged attention on Hopper, for float16 and bfloat16. Like flash_attn's kernel, it is persistent
// and warp-specialised.
//
//   producer warpgroup                    shared memory        2 consumer warpgroups, of 64 rows
//
//   warp 0: Schedule ------------------>  ring of jobs ------> gather Q
//   warps 1 to 3, a tile each in turn:
//     TMA, a page at a time, or a ----->  ring of K tiles ---> S = Q . K^T                  wgmma
//     gather for pages under 8; then                           P = 2^(masked S - maximum)
//     widen e4m3, and mend the edges -->  ring of V tiles ---> O += P . V                   wgmma
//
// A consumer works out the weights of one tile while the tensor cores add up the one before:
//
//   tensor cores   | S(i) | O += P(i-1) . V(i-1) |      | S(i+1) | ...
//   other units           | the softmax of S(i)    |
//
// A decode fills only a few of one group's rows, and is bound by memory even so. The groups take
// such jobs in turn, so that one starts while the other ends. With e4m3, the second widens instead.
#pragma once

#include "kernels/attention/paged/hopper_producer.cuh"
#include "kernels/attention/paged/warp_rows.cuh"
#include "phi/primitives/dynamic_shared.cuh"

namespace phi::attention::paged::hopper {

template <typename P>
class Consumer {
 public:
  __device__ Consumer(const Call<typename P::T>& p, const Maps& maps, typename P::Shared& shared,
                      int warp)
      : p_(p), maps_(maps), shared_(shared), warp_(warp) {}

  // Before WaitForPriorKernel, each thread asks L2 for one of the first keys.
  __device__ void Anticipate() const {
    if (!p_.CanGuess()) return;
    shared_.Guessed().Wait(0);
    const Job& job = shared_.guess;
    if (job.rows == 0) return;
    CacheSlot(p_, job, job.keys.begin + static_cast<int>(threadIdx.x), kps::PeekBeforeWait)
        .PrefetchToL2(p_, job);
  }

  __device__ void Run() {
    BeginJob(0);
#pragma unroll 1
    for (uint32_t turn = 0;; ++turn) {
      const Job& job = shared_.jobs[shared_.job_ring.StageOf(turn)];
      // Through a shuffle, so that they are known to be uniform.
      const int rows = kps::WarpBroadcast(job.rows, 0);
      const KeyRange keys = kps::WarpBroadcast(job.keys, 0);
      if (rows == 0) return;
      HalfMeans<P::kHead> means;
      const int first_row = FirstRow(turn, rows);
      Rows own(p_, job, first_row, means);
      const bool stands_by = (first_row & kps::kWarpgroupRows) >= rows;
      // A ticket for the next job is not taken until this one's tiles have been released.
      const bool looks_ahead = stands_by && TakesTurns();
      if (!stands_by && keys.begin < keys.end) MainLoop(keys, own);
      if (stands_by && !looks_ahead) StandBy(job, keys);
      BeginJob(turn + 1);
      if (looks_ahead) PassTiles(keys);
      if (first_row < rows) own.Finish();
      shared_.job_ring.WarpRelease(turn);
    }
  }

 private:
  using T = typename P::T;
  using Rows = WarpRows<T, P::kHead, P::kHasBias>;

  __device__ int group_row() const { return warp_ / 4 * kps::kWarpgroupRows; }

  __device__ bool TakesTurns() const { return !p_.is_e4m3 && !p_.takes_tickets; }

  // Of the job's rows that are this warp's.
  __device__ int FirstRow(uint32_t turn, int rows) const {
    const bool swaps = turn % 2 == 1 && rows <= kps::kWarpgroupRows && TakesTurns();
    return warp_ * kWarpQueries ^ (swaps ? kps::kWarpgroupRows : 0);
  }

  // Its queries come in while the last job's results go out.
  __device__ void BeginJob(uint32_t turn) const {
    shared_.job_ring.WaitUntilFull(turn);
    const Job& job = shared_.jobs[shared_.job_ring.StageOf(turn)];
    const int first_row = FirstRow(turn, job.rows);
    if ((first_row & kps::kWarpgroupRows) >= job.rows || job.keys.begin == job.keys.end) return;
    kps::SyncWarpgroup(1 + warp_ / 4);  // the last job's products have all read theirs
    BeginQueries(p_, job, first_row, shared_.q, warp_ * kWarpQueries);
  }

  __device__ void MainLoop(KeyRange keys, Rows& rows) {
    kps::Accumulator<P::kKeys> scores;
    // A product reads the first while the softmax writes the second.
    kps::Fragment weights[P::kKeys / 16], next_weights[P::kKeys / 16] = {};
    const auto begin_scores = [&] {
      shared_.k_ring.WaitUntilFull(step_);
      kps::BeginMultiplyTransposed(scores, shared_.q, group_row(),
                                   shared_.k[shared_.k_ring.StageOf(step_)]);
    };
    const auto keep = [&](int part, const AlignedVector<float, 8>& values) {
      next_weights[part] = detail::BitCast<kps::Fragment>(kps::ConvertVector<T>(values));
    };
    const auto begin_output = [&](uint32_t step) {
      shared_.v_ring.WaitUntilFull(step);
      kps::BeginMultiplyAdd(rows.output(), weights, shared_.v[shared_.v_ring.StageOf(step)]);
    };
    // With a plain copy, nvcc would keep both in the same registers.
    const auto take_weights = [&] {
#pragma unroll
      for (int i = 0; i < P::kKeys / 4; ++i)
        asm volatile("mov.b32 %0, %1;"
                     : "=r"(weights[i / 4][i % 4])
                     : "r"(next_weights[i / 4][i % 4]));
    };
    const auto finish_output = [&](uint32_t step) {
      kps::FinishProduct(rows.output());
      shared_.v_ring.WarpRelease(step);
    };

    kps::FinishTileCopies();
    kps::FenceForAsyncReaders();
    kps::SyncWarpgroup(1 + warp_ / 4);
    begin_scores();
    kps::FinishProduct(scores);
    shared_.k_ring.WarpRelease(step_);
    if (rows.exist()) {
      rows.Prepare(keys.begin, /*is_first=*/true, scores, &shared_.BiasesOf(step_));
      rows.WithSoftmax([&](auto& softmax, auto halves) {
        softmax.template FirstTile<halves.value>(scores, keep);
      });
    }
    take_weights();
#pragma unroll 1
    for (int key = keys.begin + P::kKeys; key < keys.end; key += P::kKeys) {
      ++step_;
      begin_scores();
      begin_output(step_ - 1);
      kps::FinishProduct<1>(scores);
      shared_.k_ring.WarpRelease(step_);
      const bool ends_split =
          rows.exist() && rows.Prepare(key, /*is_first=*/false, scores, &shared_.BiasesOf(step_));
      bool is_weighed = !rows.exist();
      if (rows.exist() && !ends_split) {
        rows.WithSoftmax([&](auto& softmax, auto halves) {
          is_weighed = softmax.template TryNextTile<halves.value>(scores, keep);
        });
      }
      // All four warps have to wait in the same place.
      finish_output(step_ - 1);
      if (!is_weighed) {
        if (ends_split) rows.EndSplit(key);
        rows.WithSoftmax([&](auto& softmax, auto halves) {
          softmax.template NextTile<halves.value>(scores, keep);
        });
      }
      take_weights();
    }
    begin_output(step_);
    finish_output(step_++);
  }

  // For a group that has no rows. Warp 4 is spared, since it shares a scheduler with warp 0.
  __device__ void StandBy(const Job& job, KeyRange keys) {
    const bool widens = IdleGroupWidens(p_, maps_, job);
    // It widens a tile ahead of the one that it waits for, so that the warps work side by side.
#pragma unroll 1
    for (int key = keys.begin; key <= keys.end; key += P::kKeys) {
      const uint32_t step = key == keys.begin ? step_ : step_ + 1;
      const int side = static_cast<int>((step + warp_) % 3);
      if (widens && warp_ != 4 && side < 2 && key < keys.end &&
          job.seen_by_all.Holds(key, P::kKeys)) {
        shared_.Landed(side, step).Wait(step / P::kStages);  // with e4m3, every step uses it
        LandedRows<typename P::KeyTile, P::kKeys>(job, key, 0).Widen(shared_.TileOf(side, step));
        kps::FenceForAsyncReaders();
        shared_.RingOf(side).WaitUntilEmpty(step).Arrive();
      }
      if (key != keys.begin) PassTile();
    }
  }

  __device__ void PassTiles(KeyRange keys) {
#pragma unroll 1
    for (int key = keys.begin; key < keys.end; key += P::kKeys) PassTile();
  }

  __device__ void PassTile() {
    shared_.k_ring.WaitUntilFull(step_);
    shared_.k_ring.WarpRelease(step_);
    shared_.v_ring.WaitUntilFull(step_);
    shared_.v_ring.WarpRelease(step_++);
  }

  const Call<T>& p_;
  const Maps& maps_;
  typename P::Shared& shared_;
  int warp_;
  uint32_t step_ = 0;  // in the rings of keys and values
};

// Code for any other architecture is empty, and tells the host so by its limit of one thread.
template <typename P>
__global__ __launch_bounds__(kps::kHasWgmma ? P::kThreads : 1, P::kBlocksPerSm) void Attention(
    const __grid_constant__ Call<typename P::T> p, const __grid_constant__ Maps maps) {
  if constexpr (kps::kHasWgmma) {
    auto& shared = kps::DynamicShared<typename P::Shared>();
    const int warp = kps::WarpBroadcast(kps::WarpId(), 0);  // so it is known to be uniform
    if (kps::LaneId() == 0) {
      if (warp == 0) shared.k_ring.Init(1, P::kConsumerWarps);
      if (warp == 1) shared.v_ring.Init(1, P::kConsumerWarps);
      if (warp == 2) shared.job_ring.Init(1, P::kConsumerWarps);
      if (warp == 3) shared.load_ring.Init(1, P::kLoaders);
      if (warp == 7) shared.Guessed().Init(kps::kWarpSize);
      for (int stage = 0; stage < P::kStages && warp / 2 == 4; ++stage)
        shared.Landed(warp % 2, stage).Init(kps::kWarpSize);
      if (warp / 2 == 2 && maps.box_rows != 0) (warp == 4 ? maps.k : maps.v).Prefetch();
    }
    if (warp == 6) kps::WarmArgument(p);
    __syncthreads();

    if (warp < P::kConsumerWarps) {
      kps::GrowRegistersTo<P::kRegisters>();
      Consumer<P> consumer(p, maps, shared, warp);
      consumer.Anticipate();
      kps::WaitForPriorKernel();
      consumer.Run();
    } else {
      kps::ShrinkRegistersTo<P::kProducerRegisters>();
      const int loader = warp - P::kConsumerWarps - 1;
      if (loader < 0) return PlanJobs<P>(p, shared);
      kps::WaitForPriorKernel();
      if (loader < P::kLoaders) Loader<P>(p, maps, shared, loader).Run();
    }
  }
}

}  // namespace phi::attention::paged::hopper
