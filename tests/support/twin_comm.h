#pragma once

#include <cstring>

#include "phi/phi.h"

namespace phi::test {

// Rank 1 of two, whose twin has the same inputs. It lets one thread run a collective, even in a
// graph: whatever rank 0 would send to it is what it sends to itself.
class TwinComm final : public distributed::CommContext {
 public:
  explicit TwinComm(const Place& place) : CommContext(place, 1, 2) {}

  static TwinComm* For(const Place& place) {
    static TwinComm on_cpu{CPUPlace()}, on_gpu{GPUPlace()};
    return is_gpu_place(place) ? &on_gpu : &on_cpu;
  }

  void Exchange(const DeviceContext& ctx, ArrayView<Transfer> transfers) override {
    for (const Transfer& transfer : transfers) {
      if (is_gpu_place(GetPlace())) {
        DowncastContext<GPUContext>(ctx).CopyAsync(transfer.receive, transfers[1].send,
                                                   transfer.receive_bytes);
      } else {
        std::memcpy(transfer.receive, transfers[1].send, transfer.receive_bytes);
      }
    }
  }
  void Abort() override {}
};

}  // namespace phi::test
