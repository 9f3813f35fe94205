// The Pool of nucleus.h, for a WarpRow.
#pragma once

#include "kernels/sampling/common/nucleus.h"
#include "kernels/sampling/small/warp_row.cuh"

namespace phi::sampling {

template <typename Weights>
class WarpPool {
 public:
  __device__ WarpPool(const WarpRow& row, Weights weights, Token cut)
      : row_(row), weights_(weights) {
    Narrow(cut, 0, 0);
  }

  __device__ Mass mass() const { return mass_; }
  __device__ Mass MassOf(Token token) const { return sampling::MassOf(weights_(token.value)); }
  __device__ Token Best() const { return row_.Best(); }

  __device__ Candidate Find(Mass target) const {
    const Hit owner = WarpLocate(own_mass_, target);
    target = owner.offset;
    for (int first = 0;; first += kps::kWarpSize) {
      const Token token = row_.At(owner.lane, first + kps::LaneId());
      const Hit hit = WarpLocate(MassIfBefore(token, cut_), target);
      if (hit.lane >= 0) return {kps::WarpBroadcast(token, hit.lane), hit.offset};
      target = hit.offset;
    }
  }

  __device__ bool Narrow(Token cut, Mass cut_mass, Mass at_least) {
    if (mass_ - cut_mass < at_least) return false;
    Mass own_mass = 0;
    row_.ForEachOwn([&](Token token) { own_mass += MassIfBefore(token, cut); });
    const Mass mass = kps::WarpSum(own_mass);
    if (mass < at_least) return false;
    cut_ = cut;
    own_mass_ = own_mass;
    mass_ = mass;
    return true;
  }

 private:
  struct Hit {
    int lane;     // whose mass holds the target, or -1
    Mass offset;  // into that mass, or else past them all
  };

  __device__ static Hit WarpLocate(Mass own, Mass target) {
    const Mass through = kps::WarpInclusiveSum(own);
    const int lane = __ffs(kps::WarpBallot(target < through)) - 1;
    return {lane, target - kps::WarpBroadcast(lane < 0 ? through : through - own,
                                              lane < 0 ? kps::kWarpSize - 1 : lane)};
  }

  __device__ Mass MassIfBefore(Token token, Token cut) const {
    return sampling::MassOf(weights_(token.value, token.Precedes(cut)));
  }

  const WarpRow& row_;
  const Weights weights_;
  Token cut_{};
  Mass own_mass_ = 0;
  Mass mass_ = 0;
};

}  // namespace phi::sampling
