// How the reduction kernels read.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

#include "phi/funcs/reduce/plan.h"
#include "phi/primitives/prefetch.cuh"
#include "phi/primitives/vector_access.h"

namespace phi::funcs::detail {

// The first blocks have nobody before them, so they also ask for their own bytes, while the prior
// kernel is still finishing.
__device__ inline void PrefetchAhead(const void* x, const Sweep& sweep) {
  if (sweep.block_bytes == 0 || threadIdx.x != 0) return;
  const auto prefetch = [&](int64_t begin) {
    if (begin + sweep.block_bytes > sweep.all_bytes) return;
    kps::PrefetchToL2(static_cast<const char*>(x) + begin, sweep.block_bytes);
  };
  const int64_t own = int64_t{blockIdx.x} * sweep.block_bytes;
  if (own < Sweep::kLeadBytes) prefetch(own);
  prefetch(own + Sweep::kLeadBytes);
}

// The vectors that a thread of a reduction has in flight together.
template <typename T>
class VectorBatch {
 public:
  static constexpr int kWidth = kps::kVectorWidth<T>;

  // From 1 to kVectorsPerBatch vectors at any address, a multiple of kWidth elements apart.
  __device__ VectorBatch(const T* first, int64_t stride, int count) : count_(count) {
    if (kps::IsAligned(first)) {
#pragma unroll
      for (int i = 0; i < kVectorsPerBatch; ++i, first += stride) {
        if (i == 0 || i < count) words_[i] = kps::ReadData<kWidth>(first).words[0];
      }
    } else {
      // The last is repeated. A branch around each would wait for its loads.
#pragma unroll
      for (int i = 0; i < kVectorsPerBatch; ++i, first += i < count ? stride : 0) {
        words_[i] = kps::ReadData<kWidth, kps::Align::kElement>(first).words[0];
      }
    }
  }

  // All of it belongs to one output, of which vector i starts at element first + i * step.
  template <typename Fold, typename Total>
  __device__ void FoldInto(Total* total, Fold& fold, int64_t first, int64_t step) const {
    *total = fold.reducer(*total, fold.template OfVectors<T>(words_, count_, first, step));
  }

  // Each place in a vector belongs to an output of its own.
  template <typename Fold, typename Total>
  __device__ void FoldIntoEach(Total* totals, Fold& fold, int64_t first, int64_t step) const {
#pragma unroll
    for (int place = 0; place < kWidth; ++place) {
      std::decay_t<decltype(Fold::template Unpack<T>(words_[0])[0])> column[kVectorsPerBatch];
#pragma unroll
      for (int i = 0; i < kVectorsPerBatch; ++i)
        column[i] = Fold::template Unpack<T>(words_[i])[place];
      totals[place] = fold.reducer(totals[place], fold(column, count_, first, step));
    }
  }

 private:
  kps::Packed<T, kWidth> words_[kVectorsPerBatch] = {};
  int count_;
};

}  // namespace phi::funcs::detail
