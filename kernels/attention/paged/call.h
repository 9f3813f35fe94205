#pragma once

#include "kernels/attention/paged/scratch.h"
#include "phi/primitives/fast_divmod.h"

namespace phi::attention::paged {

// A Problem, and what the host has worked out from its shapes for the GPU kernels.
template <typename T>
struct Call : Problem<T> {
  // The token, and then the head.
  HOSTDEVICE AlignedVector<int, 2> TokenAndHead(const Job& job, int row) const {
    const auto query_and_head = ratio.Divmod(job.first_row + row);
    return {{job.sequence.first_token + static_cast<int>(query_and_head[0]),
             static_cast<int>(job.key_head * ratio.divisor + query_and_head[1])}};
  }
  HOSTDEVICE KeyRange SeenByRow(const Sequence& sequence, int packed_row) const {
    return this->SeenBy(sequence, static_cast<int>(ratio.Div(packed_row)));
  }
  // Planning takes microseconds. A small batch can be planned while the kernel ahead still runs,
  // from a guess at its lengths.
  HOSTDEVICE bool CanGuess() const { return this->sequences <= 32 && !takes_tickets; }

  Scratch scratch;
  kps::Divider<uint32_t> ratio;  // heads for each key head
  kps::Divider<uint32_t> team;   // blocks in one
  kps::Divider<uint64_t> teams;
  bool takes_tickets;
  // Whether heads are whole, aligned vectors.
  bool has_query_vectors;
  bool has_cache_vectors;
  bool has_output_vectors;
};

}  // namespace phi::attention::paged
