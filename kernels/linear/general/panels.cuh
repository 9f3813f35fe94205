// A consumer warp's way through the ring, a panel at a time. It is one flat loop, so that a warp
// can wait for its next panel while the tensor cores still work on this one.
#pragma once

#include "kernels/linear/general/call.cuh"

namespace phi::linear::general {

struct Panel {
  uint32_t stage;  // its shared address
  int index;       // in the stage
  uint32_t empty;  // the stage's barrier if this is the warp's last panel there, or else 0
};

template <typename P>
class Panels {
 public:
  __device__ Panels(const Call<typename P::T>& p, Ring ring, int crew)
      : t_(p.tiling),
        ring_(ring),
        crew_(crew),
        index_(crew),
        needs_fence_(p.TmaThreads() < 2),
        arrives_(kps::LaneId() < (P::kMayShare ? t_.cluster.size() : 1)) {}

  // Returns how many panels the crew has in the round.
  __device__ int StartRound(int first_slice) {
    const int panels = t_.all_panels - first_slice;
    const int count = (panels - crew_ + t_.slices - 1) >> kps::Log2(t_.slices);
    // The last stage may hold only the other crews' panels.
    has_idle_stage_ = t_.crews > 1 && ((panels - 1) & (t_.stride() - 1)) < crew_;
    return count;
  }
  __device__ void EndRound() {
    if (has_idle_stage_) Release(Take(/*is_last=*/true));
  }

  __device__ __forceinline__ Panel Take(bool is_last) {
    if (index_ == crew_) {
      ring_.WaitUntilFull();
      if constexpr (P::kInGroups) {
        if (needs_fence_) kps::FenceForAsyncReaders();
      }
    }
    Panel panel{ring_.address(), index_, 0};
    index_ += P::kMethod == Method::kWidened ? t_.crews : 1;
    if (is_last || index_ >= t_.panels) {
      panel.empty = ring_.empty().address;
      index_ = crew_;
      ring_.Advance();
    }
    return panel;
  }

  // Without a branch, after which the compiler would no longer take the loop's values for uniform.
  __device__ __forceinline__ void Release(const Panel& panel) const {
    const uint32_t empty = arrives_ ? panel.empty : 0;
    __syncwarp();
    if constexpr (P::kMayShare) {
      asm volatile(
          "{ .reg .pred p; .reg .b32 far; setp.ne.u32 p, %0, 0; mapa.shared::cluster.u32 far, %0, "
          "%1;"
          " @p mbarrier.arrive.shared::cluster.b64 _, [far]; }" ::"r"(empty),
          "r"(kps::LaneId())
          : "memory");
    } else {
      asm volatile(
          "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p mbarrier.arrive.shared.b64 _, [%0]; }" ::"r"(
              empty)
          : "memory");
    }
  }

 private:
  const Tiling& t_;
  Ring ring_;
  int crew_;
  int index_;  // of the next panel
  bool needs_fence_;
  bool arrives_;  // a lane does for each block of the cluster
  bool has_idle_stage_ = false;
};

}  // namespace phi::linear::general
