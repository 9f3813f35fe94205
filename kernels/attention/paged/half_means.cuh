// A lane's share of its rows' half means, over the splits that have ended. They are touched once a
// split, four at a time.
#pragma once

#include "phi/primitives/aligned_vector.h"

namespace phi::attention::paged {

template <int kHead>
class HalfMeans {
 public:
  using Four = AlignedVector<float, 4>;
  static constexpr int kFours = kHead / 8;

  __device__ HalfMeans() {
    if constexpr (kAreInRegisters) {
#pragma unroll
      for (Four& four : fours_) four = {};
    }
  }

  __device__ Four Load(int i, bool were_stored) const {
    return kAreInRegisters || were_stored ? fours_[Place(i)] : Four{};
  }
  __device__ void Store(int i, const Four& four) { fours_[Place(i)] = four; }

 private:
  // Beside a larger output they do not fit. Left to itself, ptxas would spill other values too, a
  // word at a time. An index that it cannot see through puts just these in local memory;
  // threadIdx.z is always 0.
  static constexpr bool kAreInRegisters = kHead <= 128;
  __device__ static int Place(int i) {
    return kAreInRegisters ? i : i + static_cast<int>(threadIdx.z);
  }

  Four fours_[kFours];
};

}  // namespace phi::attention::paged
