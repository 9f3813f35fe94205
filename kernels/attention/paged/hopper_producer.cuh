// The producer warpgroup: one warp plans jobs, and the others load their keys and values.
#pragma once

#include "kernels/attention/paged/gather.cuh"
#include "kernels/attention/paged/hopper_plan.cuh"
#include "kernels/attention/paged/schedule.cuh"
#include "phi/core/tensor_map.cuh"

namespace phi::attention::paged::hopper {

template <typename P>
Maps MapCaches(int device, const Batch& p) {
  Maps maps{};
  const int page_size = 1 << p.page_shift, box_rows = std::min(page_size, P::kKeys);
  const auto map = [&](const funcs::PagedCache<const char>& cache, kps::TensorMap* result) {
    constexpr int64_t kSize = sizeof(typename P::T);
    const MappedShape shape{
        {p.head_size, page_size, p.key_heads, p.pages, 1},
        {cache.place_stride / kSize, cache.head_stride / kSize, cache.page_stride / kSize}};
    return MapTensor<typename P::KeyTile>(device, cache.data, shape, result, {box_rows, 1, 1, 1});
  };
  // A tile's swizzle repeats after 8 rows.
  if (!p.is_e4m3 && box_rows >= 8 && map(p.k, &maps.k) && map(p.v, &maps.v))
    maps.box_rows = box_rows;
  return maps;
}

// It calls WaitForPriorKernel.
template <typename P>
__device__ void PlanJobs(const Call<typename P::T>& p, typename P::Shared& shared) {
  Schedule<P> schedule(p);
  bool is_guess = schedule.CanGuess();
  if (is_guess) {
    schedule.Guess();
  } else {
    kps::WaitForPriorKernel();
    schedule.ReadLengths();
  }
#pragma unroll 1
  for (int turn = 0;;) {
    if (turn == 0) schedule.Start();
    // A ticket is taken no sooner than its job can be started, so the last go to the blocks that
    // are free.
    if (turn > 0 && schedule.TakesTicketNext())
      shared.load_ring.WaitUntilEmpty(turn - 1 + P::kJobStages);
    const Job job = schedule.Next();
    if (is_guess) {
      is_guess = false;
      kps::WaitForPriorKernel();
      if (!schedule.ReadLengths()) continue;
    }
    const kps::Mbarrier for_loaders = shared.load_ring.WaitUntilEmpty(turn);
    const kps::Mbarrier for_consumers = shared.job_ring.WaitUntilEmpty(turn);
    if (kps::LaneId() == 0) shared.jobs[shared.job_ring.StageOf(turn)] = job;
    for_loaders.Arrive();
    for_consumers.Arrive();
    schedule.HandOver(job, /*is_first=*/turn++ == 0);
    if (job.rows == 0) return;
  }
}

template <typename P>
class Loader {
 public:
  __device__ Loader(const Call<typename P::T>& p, const Maps& maps, typename P::Shared& shared)
      : p_(p), maps_(maps), shared_(shared) {}

  __device__ void Run(uint32_t loader) const {
    uint32_t step = loader, first_step = 0;  // its own next one, and the job's first
#pragma unroll 1
    for (uint32_t turn = 0;; ++turn) {
      shared_.load_ring.WaitUntilFull(turn);
      const Job& job = shared_.jobs[shared_.job_ring.StageOf(turn)];
      if (job.rows == 0) return;
      const uint32_t tiles = (job.keys.end - job.keys.begin) / P::kKeys;
#pragma unroll 1
      for (; step - first_step < tiles; step += P::kLoaders) {
        const int key = job.keys.begin + static_cast<int>(step - first_step) * P::kKeys;
        // TMA would also bring what a page holds outside the rows' keys, which may be anything.
        if (maps_.box_rows != 0 && job.seen_by_all.Holds(key, P::kKeys)) {
          CopyPages(job, key, step);
        } else {
          GatherRows(job, key, step);
        }
      }
      first_step += tiles;
      shared_.load_ring.WarpRelease(turn);
    }
  }

 private:
  using KeyTile = typename P::KeyTile;

  __device__ const auto& RingOf(int side) const {
    return side == 0 ? shared_.k_ring : shared_.v_ring;
  }
  __device__ KeyTile& TileOf(int side, uint32_t step) const {
    return (side == 0 ? shared_.k : shared_.v)[shared_.k_ring.StageOf(step)];
  }

  // A lane copies one page's part of the tile. A page that does not exist is outside the map.
  __device__ void CopyPages(const Job& job, int first_key, uint32_t step) const {
    const int row = kps::LaneId() * maps_.box_rows, key = first_key + row;
    // No other job reads the keys of a sequence that has one tile of rows.
    const kps::L2Policy policy(/*evicts_first=*/job.sequence.queries * p_.ratio.divisor <=
                               P::kRows);
    const int page = row < P::kKeys ? *p_.TableEntry(job.number, key) : 0;
#pragma unroll 1
    for (int side = 0; side < 2; ++side) {
      const kps::Mbarrier filled = RingOf(side).WaitUntilEmpty(step);
      if (kps::LaneId() == 0) filled.ArriveForWarpAndExpect(sizeof(KeyTile));
      __syncwarp();
      if (row < P::kKeys) {
#pragma unroll
        for (int column = 0; column < P::kHead; column += KeyTile::kPanelColumns) {
          kps::BulkCopyBox(
              kps::SharedAddress(TileOf(side, step).At(0, column)) +
                  row * KeyTile::kPanelWidthBytes,
              side == 0 ? maps_.k : maps_.v,
              {column, p_.PlaceInPage(key), {job.key_head, p_.HasPage(page) ? page : -1, 0}},
              filled, policy);
        }
      }
      __syncwarp();
    }
    p_.CheckPage(page);
  }

  __device__ void GatherRows(const Job& job, int first_key, uint32_t step) const {
    using Half = CacheRows<typename P::T, KeyTile, kps::kWarpSize>;
    static_assert(P::kKeys == 2 * kps::kWarpSize);
    const Half upper(p_, job, first_key, 0), lower(p_, job, first_key, kps::kWarpSize);
#pragma unroll 1
    for (int i = 0; i < 4; ++i) {
      const int side = i / 2;
      RingOf(side).WaitUntilEmpty(step);
      const Half half = i % 2 == 0 ? Half(upper) : Half(lower);
      half.Begin(p_, job, side == 0 ? p_.k : p_.v, i % 2 * kps::kWarpSize, TileOf(side, step));
    }
    kps::FinishTileCopies();
#pragma unroll 1
    for (int row = 0; row < P::kKeys; row += kps::kWarpSize)
      Half::Finish(p_, job, first_key, row, TileOf(0, step), TileOf(1, step));
    kps::FenceForAsyncReaders();
    for (int side = 0; side < 2; ++side) RingOf(side).WaitUntilEmpty(step).Arrive();
  }

  const Call<typename P::T>& p_;
  const Maps& maps_;
  typename P::Shared& shared_;
};

}  // namespace phi::attention::paged::hopper
