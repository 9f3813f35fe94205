// The GPU kernels' unit of work: some neighbouring queries of one head of one sequence.
#pragma once

#include <algorithm>

#include "kernels/attention/attention.h"
#include "phi/common/numeric.h"
#include "phi/primitives/fast_divmod.h"

namespace phi::attention {

struct Job {
  int sequence;
  int head;
  int key_head;
  int first_query;
  TokenRange queries;
  TokenRange keys;
};

// The jobs of a head are neighbours, so that its keys are read from memory once.
template <int kQueries>
class Schedule {
 public:
  template <typename T>
  explicit Schedule(const Problem<T>& p)
      : per_head_(std::max(numeric::DivUp(std::max(p.queries.longest, p.lse_length), kQueries), 1)),
        heads_(p.heads),
        heads_per_key_head_(p.heads_per_key_head),
        count_(per_head_.divisor * p.heads * p.batch) {}

  HOSTDEVICE uint32_t count() const { return count_; }
  uint32_t jobs_per_head() const { return per_head_.divisor; }

  template <typename T>
  __device__ Job JobOf(const Problem<T>& p, uint32_t number) const {
    const auto head_and_tile = per_head_.Divmod(number);
    const auto sequence_and_head = heads_.Divmod(head_and_tile[0]);
    const int sequence = static_cast<int>(sequence_and_head[0]);
    return {sequence, static_cast<int>(sequence_and_head[1]),
            static_cast<int>(heads_per_key_head_.Div(sequence_and_head[1])),
            // The last queries come first, since under a causal mask they take longest.
            static_cast<int>(per_head_.divisor - 1 - head_and_tile[1]) * kQueries,
            p.queries[sequence], p.keys[sequence]};
  }

 private:
  kps::Divider<uint32_t> per_head_;
  kps::Divider<uint32_t> heads_;
  kps::Divider<uint32_t> heads_per_key_head_;
  uint32_t count_;
};

// How many tiles of keys the `count` queries from `first` on need.
template <int kKeys, typename T>
__device__ int KeyTilesFor(const Problem<T>& p, const Job& job, int first, int count) {
  if (first >= job.queries.length) return 0;
  const uint32_t seen = p.KeysSeenBy(first + count - 1, job.queries.length, job.keys.length);
  return static_cast<int>(numeric::DivUp(seen, kKeys));
}

}  // namespace phi::attention
