// How a block finds its jobs. One warp of each block reads all the lengths, a lane to a sequence,
// so the host plans nothing, and no block waits for another. Sequences are of two kinds:
//
// - Streamed: a decode, or another sequence with few queries. Their keys are laid end to end, and
//   each team of blocks takes an equal stretch, as in Stream-K. A stretch ends at a split's edge.
// - Whole: a prefill. A job is a tile of rows with all their keys, and the longest come first.
#pragma once

#include "kernels/attention/paged/call.h"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/warp.cuh"

namespace phi::attention::paged {

// P gives T, kHead, and a tile's kRows and kKeys. The whole warp calls each function.
template <typename P>
class Schedule {
 public:
  __device__ explicit Schedule(const Call<typename P::T>& call) : p_(call) {}

  // If the call CanGuess. Start and the first Next write nothing, so they may follow at once.
  __device__ void Guess() { first_given_ = GivenFor(kps::LaneId(), kps::PeekBeforeWait); }
  // After WaitForPriorKernel. Unless it returns true, the plan has to start again.
  __device__ bool ReadLengths() {
    const Given guess = first_given_;
    const Given& now = first_given_ =
        GivenFor(kps::LaneId(), [](const int32_t* word) { return *word; });
    return kps::WarpBallot(now.begin != guess.begin || now.end != guess.end ||
                           now.keys != guess.keys) == 0;
  }

  __device__ void Start() {
    uint64_t short_cost = 0, chunk_cost = 0;
    uint32_t tall_jobs = 0;
    Rewind();
    do {
      LoadNextSequences();
      const uint64_t cost = StreamCost(own_);
      const int tiles = RowTiles(own_);
      short_cost += tiles == 1 ? cost : 0;
      chunk_cost += tiles > 1 && IsShortChunk(own_) ? cost : 0;
      tall_jobs += tiles > 1 ? tiles * p_.key_heads : 0;
    } while (next_number_ < p_.sequences);
    tall_jobs = kps::WarpSum(tall_jobs);
    has_whole_jobs_ = tall_jobs > 0;
    streams_chunks_ = 2 * tall_jobs <= gridDim.x;
    const uint64_t total = kps::WarpSum(short_cost + (streams_chunks_ ? chunk_cost : 0));
    all_faults_ = faults_;
    last_end_token_ = end_token_;

    const uint32_t team = p_.team.Div(blockIdx.x);
    position_ = static_cast<int64_t>(p_.teams.Div(total * team));
    stretch_end_ = static_cast<int64_t>(p_.teams.Div(total * (team + 1)));
    least_cut_cost_ = static_cast<int64_t>(p_.teams.Div(total) / kPartsOfShare);
    ticket_ = -1;
    Rewind();
  }

  __device__ Job Next() {
    Job job{};
    while (job.rows == 0) {
      const bool streams = position_ < stretch_end_;
      if (!streams && !has_whole_jobs_) break;
      if (!streams) TakeTicket();
      const int64_t place = streams ? position_ : ticket_;
      if (!Seek(place, streams)) break;
      const int lane = __popc(kps::WarpBallot(weight_end_ <= place));
      job.number = next_number_ - kps::kWarpSize + lane;
      job.sequence = kps::WarpBroadcast(own_, lane);
      const int64_t start = kps::WarpBroadcast(weight_begin_, lane);
      if (streams) {
        TakeStretch(start, kps::WarpBroadcast(first_slot_, lane), &job);
      } else {
        TakeWhole(static_cast<int>(place - start), &job);
      }
    }
    return job;
  }

  __device__ bool TakesTicketNext() const { return p_.takes_tickets && position_ >= stretch_end_; }

  // Tells the second kernel what it needs of each job that the block takes, even of the empty last
  // one.
  __device__ void HandOver(const Job& job, bool is_first) const {
    Handover& handover = *p_.scratch.handover;
    if (is_first && blockIdx.x == 0 && all_faults_ != 0) ReportDataFault(p_.faults, all_faults_);
    if (kps::LaneId() != 0) return;
    if (job.rows > 0 && job.IsCut() && job.keys.begin == AllKeys(job.sequence).begin) {
      handover.cut_jobs[blockIdx.x] = job;
    } else if (is_first) {
      handover.cut_jobs[blockIdx.x].rows = 0;
    }
    if (!is_first || blockIdx.x != 0) return;
    handover.first_token = first_token_;
    handover.end_token = last_end_token_;
  }

 private:
  // What the caller wrote for a sequence.
  struct Given {
    int begin;
    int end;
    int keys;
  };

  template <typename Read>
  __device__ Given GivenFor(int number, Read read) const {
    if (p_.is_dense) return {};
    return {read(p_.offsets + min(number, p_.sequences)),
            read(p_.offsets + min(number + 1, p_.sequences)),
            number < p_.sequences ? read(p_.lengths + number) : 0};
  }

  __device__ void Rewind() {
    next_number_ = end_token_ = 0;
    weight_so_far_ = slots_so_far_ = 0;
    faults_ = 0;
  }

  // Each lane gets one of the next 32. Past the last, they are empty.
  __device__ void LoadNextSequences() {
    const int number = next_number_ + kps::LaneId();
    const bool exists = number < p_.sequences;
    const auto [given_begin, given_end, given_keys] =
        next_number_ == 0 ? first_given_
                          : GivenFor(number, [](const int32_t* word) { return *word; });
    const int begin = kps::WarpInclusiveScan(max(p_.UsableOffset(given_begin), end_token_),
                                             [](int a, int b) { return max(a, b); });
    const int end = max(begin, p_.UsableOffset(given_end));
    uint32_t found = 0;
    own_ = p_.Checked(begin, end, given_begin, given_end, given_keys, &found);
    if (exists && p_.is_dense) own_ = p_.DenseSequence(number);
    if (exists) faults_ |= found;
    if (next_number_ == 0) first_token_ = begin;
    end_token_ = kps::WarpBroadcast(end, kps::kWarpSize - 1);
    next_number_ += kps::kWarpSize;
  }

  __device__ int Rows(const Sequence& s) const {
    return s.queries * static_cast<int>(p_.ratio.divisor);
  }
  __device__ int RowTiles(const Sequence& s) const {
    return static_cast<int>(numeric::DivUp<uint32_t>(Rows(s), P::kRows));
  }
  __device__ static KeyRange InWholeTiles(KeyRange keys) {
    return {keys.begin & -P::kKeys, (keys.end + P::kKeys - 1) & -P::kKeys};
  }
  __device__ KeyRange AllKeys(const Sequence& s) const {
    return InWholeTiles({p_.SeenBy(s, 0).begin, s.keys});
  }
  __device__ static int SplitsOf(KeyRange keys) {
    return SplitOf(P::kHead, keys.end - 1) - SplitOf(P::kHead, keys.begin) + 1;
  }

  // Its queries see nearly the same keys, so each tile of rows may as well go through them all.
  __device__ bool IsShortChunk(const Sequence& s) const {
    return (s.keys - p_.SeenBy(s, 0).begin) / kKeysForEachQuery >= s.queries;
  }
  __device__ bool IsStreamed(const Sequence& s) const {
    return RowTiles(s) <= 1 || (streams_chunks_ && IsShortChunk(s));
  }
  // A run is a tile of rows with all its keys, for a team's key heads.
  __device__ static int RunCost(KeyRange keys) {
    return (keys.end - keys.begin) / P::kKeys + kJobCost;
  }
  __device__ int64_t StreamCost(const Sequence& s) const {
    return int64_t{RunCost(AllKeys(s))} * (RowTiles(s) * p_.team.Div(p_.key_heads));
  }

  // Moves on to the 32 sequences that hold this position of the stream, or else this whole job.
  __device__ bool Seek(int64_t place, bool streams) {
    while (weight_so_far_ <= place) {
      if (next_number_ >= p_.sequences) return false;
      LoadNextSequences();
      int64_t weight = streams ? StreamCost(own_) : RowTiles(own_) * p_.key_heads;
      if (IsStreamed(own_) != streams) weight = 0;
      const KeyRange keys = AllKeys(own_);
      const int splits = SplitsOf(keys);
      // One more than there is keeps the sum in 32 bits, and still does not fit.
      int slots = static_cast<int>(
          min(int64_t{splits} * (own_.queries * p_.heads), p_.scratch.slots + int64_t{1}));
      if (weight == 0 || splits < 2 || RunCost(keys) < least_cut_cost_ || slots > p_.scratch.slots)
        slots = 0;

      weight_end_ = weight_so_far_ + kps::WarpInclusiveSum(weight);
      weight_begin_ = weight_end_ - weight;
      const int slots_end = slots_so_far_ + kps::WarpInclusiveSum(slots);
      first_slot_ = slots > 0 && slots_end <= p_.scratch.slots ? slots_end - slots : -1;
      weight_so_far_ = kps::WarpBroadcast(weight_end_, kps::kWarpSize - 1);
      slots_so_far_ = min(kps::WarpBroadcast(slots_end, kps::kWarpSize - 1), p_.scratch.slots);
    }
    return true;
  }

  __device__ void TakeTicket() {
    if (ticket_ < 0) Rewind();
    if (p_.takes_tickets) {
      if (kps::LaneId() == 0) ticket_ = atomicAdd(&p_.scratch.handover->next_ticket, 1);
      ticket_ = kps::WarpBroadcast(ticket_, 0);
    } else {
      ticket_ = static_cast<int>(ticket_ < 0 ? blockIdx.x : ticket_ + gridDim.x);
    }
  }

  __device__ void SetRows(int row_tile, Job* job) const {
    job->first_row = row_tile * P::kRows;
    job->rows = min(Rows(job->sequence) - job->first_row, P::kRows);
    const KeyRange first = p_.SeenByRow(job->sequence, job->first_row);
    const KeyRange last = p_.SeenByRow(job->sequence, job->first_row + job->rows - 1);
    job->seen_by_any = {first.begin, last.end};
    job->seen_by_all = p_.gathers_bias() ? KeyRange{} : KeyRange{last.begin, first.end};
    job->first_slot = -1;
  }

  __device__ void TakeWhole(uint32_t index, Job* job) const {
    const uint32_t tiles = RowTiles(job->sequence);
    uint32_t heads = p_.key_heads;  // that go together
    while (heads % 2 == 0 && heads / 2 * tiles >= kWavesOfHeads * gridDim.x) heads /= 2;
    const uint32_t step = index / heads;
    job->key_head = static_cast<int>(step / tiles * heads + index % heads);
    SetRows(static_cast<int>(tiles - 1 - step % tiles), job);
    job->keys = InWholeTiles(job->seen_by_any);
  }

  // Takes this team's part of the run at position_, which may turn out to be nothing.
  __device__ void TakeStretch(int64_t sequence_start, int first_slot, Job* job) {
    const KeyRange all = AllKeys(job->sequence);
    const int cost = RunCost(all);
    const auto run =
        static_cast<uint32_t>(static_cast<uint64_t>(position_ - sequence_start) / cost);
    const int64_t start = sequence_start + int64_t{run} * cost;
    const auto edge_near = [&](int64_t position) {
      if (position >= start + cost - kJobCost) return all.end;
      const int key = all.begin + static_cast<int>(position - start) * P::kKeys;
      KeyRange edges = all;
      if (first_slot >= 0) {
        const int size = SplitSizeAt(P::kHead, key);
        edges = {max(key & -size, all.begin), min((key & -size) + size, all.end)};
      }
      return key - edges.begin <= edges.end - key ? edges.begin : edges.end;
    };
    job->keys = {edge_near(position_), edge_near(stretch_end_)};
    const bool is_own = all.begin == all.end ? position_ == start : job->keys.begin < job->keys.end;
    position_ = start + cost;
    if (!is_own) return;

    const uint32_t tiles = RowTiles(job->sequence);
    const uint32_t heads_before = tiles == 1 ? run : run / tiles;
    job->key_head =
        static_cast<int>(heads_before * p_.team.divisor + p_.team.Divmod(blockIdx.x)[1]);
    SetRows(static_cast<int>(run - heads_before * tiles), job);
    if (job->keys.begin == all.begin && job->keys.end == all.end) return;
    job->first_split = SplitOf(P::kHead, all.begin);
    job->splits = SplitsOf(all);
    job->first_slot =
        first_slot + (job->key_head * Rows(job->sequence) + job->first_row) * job->splits;
  }

  const Call<typename P::T>& p_;
  Given first_given_{};  // of the lane's own among the first 32
  uint32_t all_faults_;
  int last_end_token_;
  bool has_whole_jobs_;
  bool streams_chunks_;  // whole jobs would leave most blocks idle
  int64_t least_cut_cost_;
  int64_t position_;  // in the stream, which is measured in tiles
  int64_t stretch_end_;
  int ticket_;  // the number of the last whole job

  // Of the sequences that have been loaded so far.
  int next_number_;
  int first_token_;
  int end_token_;
  int64_t weight_so_far_;
  int slots_so_far_;
  uint32_t faults_;

  // Of this lane's.
  Sequence own_;
  int64_t weight_begin_;
  int64_t weight_end_;
  int first_slot_;
};

}  // namespace phi::attention::paged
