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
  // These three take what that gives.
  HOSTDEVICE const T* QueryAt(const Job& job, AlignedVector<int, 2> at) const {
    return this->q.At(at[0], at[1]) + job.number * this->dense.q_stride;
  }
  HOSTDEVICE T* OutputAt(const Job& job, AlignedVector<int, 2> at) const {
    return this->out.At(at[0], at[1]) + job.number * this->dense.out_stride;
  }
  HOSTDEVICE float& LseAt(const Job& job, AlignedVector<int, 2> at) const {
    if (!this->is_dense) return this->lse[at[0] * this->heads + at[1]];
    const int64_t row = job.number * this->heads + at[1];
    return this->lse[row * this->dense.lse_length + (at[0] - job.sequence.first_token)];
  }

  template <typename Read>
  HOSTDEVICE int PageOf(const Job& job, int key, Read read) const {
    return this->is_dense ? job.number : read(this->TableEntry(job.number, key));
  }
  HOSTDEVICE int PlaceOf(const Job& job, int key) const {
    return this->PlaceInPage(key) + job.sequence.first_key;
  }
  HOSTDEVICE Sequence DenseSequence(int number) const {
    const TokenRange queries = this->dense.queries[number], keys = this->dense.keys[number];
    if (queries.length == 0 ||
        !(this->dense.takes_all ||
          AreFewQueries(queries.length, keys.length, static_cast<int>(ratio.divisor))))
      return {};
    return {queries.begin, queries.length, keys.length, keys.begin};
  }

  HOSTDEVICE bool has_bias() const { return this->dense.bias.data != nullptr; }
  HOSTDEVICE bool gathers_bias() const { return has_bias() && !stages_bias; }
  // Whether a key that the job reads may be hidden from some of its rows.
  HOSTDEVICE bool RowsMayDiffer(const Job& job) const {
    return job.sequence.queries > 1 || gathers_bias();
  }
  HOSTDEVICE KeyRange SeenByRow(const Sequence& sequence, int packed_row) const {
    return this->SeenBy(sequence, static_cast<int>(ratio.Div(packed_row)));
  }
  // Planning takes microseconds. A small batch can be planned while the kernel ahead still runs,
  // from a guess at its lengths.
  HOSTDEVICE bool CanGuess() const {
    return this->sequences <= 32 && !takes_tickets && this->dense.queries.offsets == nullptr;
  }

  Scratch scratch;
  kps::Divider<uint32_t> ratio;  // heads for each key head
  kps::Divider<uint32_t> team;   // blocks in one
  kps::Divider<uint64_t> teams;
  bool takes_tickets;
  bool stages_bias;  // in shared memory, since it is the same for all of a job's rows
  // Whether heads are whole, aligned vectors.
  bool has_query_vectors;
  bool has_cache_vectors;
  bool has_output_vectors;
};

}  // namespace phi::attention::paged
