// Paged attention on Hopper, for float16 and bfloat16. Like flash_attn's kernel, it is persistent
// and warp-specialised.
//
//   producer warpgroup                    shared memory        2 consumer warpgroups, of 64 rows
//
//   warp 0: Schedule ------------------>  ring of jobs ------> gather Q
//   warps 1 to 3, a tile each in turn:
//     TMA, a page at a time, or -------->  ring of K tiles ---> S = Q . K^T                  wgmma
//     a gather: for e4m3, pages under 8,                       P = 2^(masked S - maximum)
//     and tiles that some row hides ---->  ring of V tiles ---> O += P . V                   wgmma
//
// A consumer works out the weights of one tile while the tensor cores add up the one before:
//
//   tensor cores   | S(i) | O += P(i-1) . V(i-1) |            | S(i+1) | ...
//   other units           | Weigh P(i)             | MakeRoom |
//
// A decode fills only a few of a group's rows, and leaves the other group idle. It is bound by
// memory even so.
#pragma once

#include "kernels/attention/paged/hopper_producer.cuh"
#include "kernels/attention/paged/warp_rows.cuh"

namespace phi::attention::paged::hopper {

template <typename P>
class Consumer {
 public:
  __device__ Consumer(const Call<typename P::T>& p, typename P::Shared& shared, int warp)
      : p_(p), shared_(shared), warp_(warp) {}

  __device__ void Run() {
#pragma unroll 1
    for (uint32_t turn = 0;; ++turn) {
      shared_.job_ring.WaitUntilFull(turn);
      const Job& job = shared_.jobs[shared_.job_ring.StageOf(turn)];
      // Through a shuffle, so that they are known to be uniform.
      const int rows = kps::WarpBroadcast(job.rows, 0);
      const KeyRange keys = kps::WarpBroadcast(job.keys, 0);
      if (rows == 0) return;
      if (group_row() < rows) {
        Rows own(p_, job, warp_ * kWarpQueries);
        if (keys.begin < keys.end) MainLoop(job, keys, own);
        if (warp_ * kWarpQueries < rows) own.Finish();
      } else {
        for (int key = keys.begin; key < keys.end; key += P::kKeys) SkipTile();
      }
      shared_.job_ring.WarpRelease(turn);
    }
  }

 private:
  using T = typename P::T;
  using Rows = WarpRows<T, P::kHead>;

  __device__ int group_row() const { return warp_ / 4 * kps::kWarpgroupRows; }

  __device__ void LoadQueries(const Job& job) const {
    kps::SyncWarpgroup(1 + warp_ / 4);  // the last job's products have all read theirs
    BeginQueries(p_, job, warp_ * kWarpQueries, shared_.q);
    kps::FinishTileCopies();
    kps::FenceForAsyncReaders();
    kps::SyncWarpgroup(1 + warp_ / 4);
  }

  __device__ void MainLoop(const Job& job, KeyRange keys, Rows& rows) {
    kps::Accumulator<P::kKeys> scores;
    kps::Fragment weights[P::kKeys / 16];
    const auto begin_scores = [&] {
      shared_.k_ring.WaitUntilFull(step_);
      kps::BeginMultiplyTransposed(scores, shared_.q, group_row(),
                                   shared_.k[shared_.k_ring.StageOf(step_)]);
    };
    const auto keep_weights = [&] {
#pragma unroll
      for (int part = 0; part < P::kKeys / 16; ++part)
        weights[part] = kps::ToFragment<T>(scores, part);
    };
    const auto begin_output = [&](uint32_t step) {
      shared_.v_ring.WaitUntilFull(step);
      kps::BeginMultiplyAdd(rows.output(), weights, shared_.v[shared_.v_ring.StageOf(step)]);
    };
    const auto finish_output = [&](uint32_t step) {
      kps::FinishProduct(rows.output());
      shared_.v_ring.WarpRelease(step);
    };

    LoadQueries(job);
    begin_scores();
    kps::FinishProduct(scores);
    shared_.k_ring.WarpRelease(step_);
    rows.Weigh(keys.begin, /*is_first=*/true, scores);
    keep_weights();
#pragma unroll 1
    for (int key = keys.begin + P::kKeys; key < keys.end; key += P::kKeys) {
      ++step_;
      begin_scores();
      begin_output(step_ - 1);
      kps::FinishProduct<1>(scores);
      shared_.k_ring.WarpRelease(step_);
      rows.Weigh(key, /*is_first=*/false, scores);
      // The waits come after a branch, or ptxas would move them ahead of the softmax.
      if (rows.NeedsRoom()) {
        kps::FinishProduct(rows.output());
        rows.MakeRoom(key);
      }
      finish_output(step_ - 1);
      keep_weights();
    }
    begin_output(step_);
    finish_output(step_++);
  }

  __device__ void SkipTile() {
    shared_.k_ring.WaitUntilFull(step_);
    shared_.k_ring.WarpRelease(step_);
    shared_.v_ring.WaitUntilFull(step_);
    shared_.v_ring.WarpRelease(step_++);
  }

  const Call<T>& p_;
  typename P::Shared& shared_;
  int warp_;
  uint32_t step_ = 0;  // in the rings of keys and values
};

// Code for any other architecture is empty, and tells the host so by its limit of one thread.
template <typename P>
__global__ __launch_bounds__(kps::kHasWgmma ? P::kThreads : 1, P::kBlocksPerSm) void Attention(
    const __grid_constant__ Call<typename P::T> p, const __grid_constant__ Maps maps) {
  if constexpr (kps::kHasWgmma) {
    extern __shared__ __align__(1024) unsigned char shared_bytes[];
    auto& shared = *reinterpret_cast<typename P::Shared*>(shared_bytes);
    const int warp = kps::WarpBroadcast(kps::WarpId(), 0);  // so it is known to be uniform
    if (kps::LaneId() == 0) {
      if (warp == 0) shared.k_ring.Init(1, P::kConsumerWarps);
      if (warp == 1) shared.v_ring.Init(1, P::kConsumerWarps);
      if (warp == 2) shared.job_ring.Init(1, P::kConsumerWarps);
      if (warp == 3) shared.load_ring.Init(1, P::kLoaders);
      if (warp / 2 == 2 && maps.box_rows != 0) (warp == 4 ? maps.k : maps.v).Prefetch();
    }
    if (warp == 6) kps::WarmArgument(p);
    __syncthreads();

    if (warp < P::kConsumerWarps) {
      kps::GrowRegistersTo<P::kRegisters>();
      kps::WaitForPriorKernel();
      Consumer<P>(p, shared, warp).Run();
    } else {
      kps::ShrinkRegistersTo<P::kProducerRegisters>();
      const int loader = warp - P::kConsumerWarps - 1;
      if (loader < 0) return PlanJobs<P>(p, shared);
      kps::WaitForPriorKernel();
      if (loader < P::kLoaders) Loader<P>(p, maps, shared).Run(loader);
    }
  }
}

}  // namespace phi::attention::paged::hopper
