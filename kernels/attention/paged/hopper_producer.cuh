// The producer warpgroup: one warp plans jobs, and the others load their keys and values.
#pragma once

#include "kernels/attention/paged/gather.cuh"
#include "kernels/attention/paged/hopper_plan.cuh"
#include "kernels/attention/paged/landed_rows.cuh"
#include "kernels/attention/paged/schedule.cuh"
#include "phi/core/tensor_map.cuh"

namespace phi::attention::paged::hopper {

template <typename P>
Maps MapCaches(int device, const Batch& p) {
  Maps maps{};
  const int box_rows = std::min(1 << p.page_shift, P::kKeys);
  // To TMA, two e4m3 values are one element.
  const int columns = p.is_e4m3 ? p.head_size / 2 : p.head_size;
  const auto map = [&](const funcs::PagedCache<const char>& cache, kps::TensorMap* result) {
    constexpr int64_t kSize = sizeof(typename P::T);
    const MappedShape shape{
        {columns, p.page_size, p.key_heads, p.pages, 1},
        {cache.place_stride / kSize, cache.head_stride / kSize, cache.page_stride / kSize}};
    return cache.IsAligned() &&
           MapTensor<typename P::KeyTile>(device, cache.data, shape, result, {box_rows, 1, 1, 1});
  };
  // A tile's swizzle repeats after 8 rows.
  if (!(p.is_e4m3 && p.head_size % 2 == 1) && box_rows >= 8 && map(p.k, &maps.k) &&
      map(p.v, &maps.v))
    maps.box_rows = box_rows;
  return maps;
}

// It calls WaitForPriorKernel.
template <typename P>
__device__ void PlanJobs(const Call<typename P::T>& p, typename P::Shared& shared) {
  Schedule<P> schedule(p);
  bool is_guess = p.CanGuess();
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
      if (kps::LaneId() == 0) shared.guess = job;
      shared.Guessed().Arrive();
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
  __device__ Loader(const Call<typename P::T>& p, const Maps& maps, typename P::Shared& shared,
                    int number)
      : p_(p), maps_(maps), shared_(shared), number_(number) {}

  __device__ void Run() {
    uint32_t step = number_, first_step = 0;  // its own next one, and the job's first
#pragma unroll 1
    for (uint32_t turn = 0;; ++turn) {
      shared_.load_ring.WaitUntilFull(turn);
      const Job& job = shared_.jobs[shared_.job_ring.StageOf(turn)];
      if (job.rows == 0) return;
      const uint32_t tiles = (job.keys.end - job.keys.begin) / P::kKeys;
#pragma unroll 1
      for (; step - first_step < tiles; step += P::kLoaders)
        Load(job, job.keys.begin + static_cast<int>(step - first_step) * P::kKeys, step);
      first_step += tiles;
      shared_.load_ring.WarpRelease(turn);
    }
  }

 private:
  using KeyTile = typename P::KeyTile;

  __device__ void Load(const Job& job, int first_key, uint32_t step) {
    const bool is_edge = !job.seen_by_all.Holds(first_key, P::kKeys);
    const uint32_t own_hidden =
        P::kHasBias && p_.stages_bias ? StageBiases(job, first_key, step) : 0;
    const bool some_hide = is_edge || (P::kHasBias && kps::WarpBallot(own_hidden != 0) != 0);
    if (maps_.box_rows == 0) {
      GatherRows(job, first_key, step);
    } else {
      const bool goes_straight = !some_hide && !p_.is_e4m3;
      CopyPages(job, first_key, step, goes_straight);
      if (goes_straight) return;
      const int stage = shared_.k_ring.StageOf(step);
      const uint32_t phase = phases_ >> stage;
      phases_ ^= 1 << stage;
      if (!some_hide && IdleGroupWidens(p_, maps_, job)) return;
      for (int side = 0; side < 2; ++side) shared_.Landed(side, step).Wait(phase);
    }
    const LandedRows<KeyTile, P::kKeys> rows(job, first_key, 0);
#pragma unroll 1
    for (int side = 0; side < 2 && p_.is_e4m3; ++side) rows.Widen(shared_.TileOf(side, step));
    if (P::kHasBias && some_hide) {
      for (int side = 0; side < 2; ++side)
        rows.ClearOwnRows(shared_.TileOf(side, step), own_hidden);
    }
    if (is_edge) {
      rows.ClearUnseen(shared_.TileOf(1, step));
      if (p_.RowsMayDiffer(job))
        rows.MoveNonFiniteToKeys(shared_.TileOf(1, step), shared_.TileOf(0, step));
    }
    kps::FenceForAsyncReaders();
    for (int side = 0; side < 2; ++side) shared_.RingOf(side).WaitUntilEmpty(step).Arrive();
  }

  // Returns a bit for each of the lane's keys, which are a warp apart, that the bias hides.
  __device__ uint32_t StageBiases(const Job& job, int first_key, uint32_t step) const {
    const auto& bias = p_.dense.bias;
    float values[P::kKeys / kps::kWarpSize];
#pragma unroll
    for (int i = 0; i < P::kKeys / kps::kWarpSize; ++i) {
      const int key = first_key + i * kps::kWarpSize + kps::LaneId();
      values[i] = bias.At(bias.Row(job.number, 0, 0), min(key, job.sequence.keys - 1));
    }
    shared_.v_ring.WaitUntilEmpty(step);  // the consumers read them before they release the values
    uint32_t hidden = 0;
#pragma unroll
    for (int i = 0; i < P::kKeys / kps::kWarpSize; ++i) {
      shared_.BiasesOf(step).Set(i * kps::kWarpSize + kps::LaneId(), values[i]);
      hidden |= HidesKey(values[i]) << i;
    }
    __syncwarp();
    return hidden;
  }

  // A lane copies one page's part of the tile, if any row sees some of it. A page that does not
  // exist is outside the map. The bytes go straight to the consumers' barriers, or else to
  // Landed.
  __device__ void CopyPages(const Job& job, int first_key, uint32_t step,
                            bool goes_straight) const {
    const int row = kps::LaneId() * maps_.box_rows, key = first_key + row;
    const bool copies =
        row < P::kKeys && key < job.seen_by_any.end && key + maps_.box_rows > job.seen_by_any.begin;
    const int page = copies ? p_.PageOf(job, key, [](const int32_t* entry) { return *entry; }) : 0;
    constexpr int kPanels = P::kHead / KeyTile::kPanelColumns;
    const int panels = p_.is_e4m3 ? (kPanels + 1) / 2 : kPanels;
    const int bytes =
        __popc(kps::WarpBallot(copies)) * maps_.box_rows * panels * KeyTile::kPanelWidthBytes;
    // No other job reads the keys of a sequence that has one tile of rows.
    const bool is_read_once = job.sequence.queries * p_.ratio.divisor <= P::kRows;
    const kps::L2Policy policy(/*evicts_first=*/is_read_once);
    const bool is_paced =
        P::kStages > 2 && is_read_once && !p_.is_e4m3 && step >= P::kTilesInFlight;
#pragma unroll 1
    for (int side = 0; side < 2; ++side) {
      if (is_paced) shared_.RingOf(side).WaitUntilItWasFull(step - P::kTilesInFlight);
      const kps::Mbarrier full = shared_.RingOf(side).WaitUntilEmpty(step);
      const kps::Mbarrier filled = goes_straight ? full : shared_.Landed(side, step);
      if (kps::LaneId() == 0) filled.ArriveForWarpAndExpect(bytes);
      __syncwarp();
#pragma unroll
      for (int panel = 0; panel < kPanels; ++panel) {
        const int column = panel * KeyTile::kPanelColumns;
        if (!copies || panel >= panels) break;
        kps::BulkCopyBox(
            kps::SharedAddress(shared_.TileOf(side, step).At(0, column)) +
                row * KeyTile::kPanelWidthBytes,
            side == 0 ? maps_.k : maps_.v,
            {column, p_.PlaceOf(job, key), {job.key_head, p_.HasPage(page) ? page : -1, 0}}, filled,
            policy);
      }
      __syncwarp();
    }
    if (copies) p_.CheckPage(page);
  }

  __device__ void GatherRows(const Job& job, int first_key, uint32_t step) const {
    static_assert(P::kKeys == 2 * kps::kWarpSize);
    using Slot = CacheSlot<typename P::T>;
    const int key = first_key + kps::LaneId();
    const Slot upper(p_, job, key), lower(p_, job, key + kps::kWarpSize);
#pragma unroll 1
    for (int i = 0; i < 4; ++i) {
      const int side = i / 2;
      shared_.RingOf(side).WaitUntilEmpty(step);
      const Slot slot = i % 2 == 0 ? Slot(upper) : Slot(lower);
      slot.template Begin<kps::kWarpSize>(p_, job, side == 0 ? p_.k : p_.v, i % 2 * kps::kWarpSize,
                                          shared_.TileOf(side, step));
    }
    kps::FinishTileCopies();
    __syncwarp();
  }

  const Call<typename P::T>& p_;
  const Maps& maps_;
  typename P::Shared& shared_;
  int number_;
  uint32_t phases_ = 0;  // a bit for each stage, of its Landed barriers
};

}  // namespace phi::attention::paged::hopper
