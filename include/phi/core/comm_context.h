// Groups of ranks, for the collectives; see docs/ops/collectives.md.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "phi/common/small_containers.h"
#include "phi/core/device_context.h"

namespace phi {
// all_reduce's reduce_type, with Paddle's names and numbers.
enum ReduceType : uint8_t { kRedSum, kRedMax, kRedMin, kRedProd, kRedAvg, kRedAny, kRedAll };
}  // namespace phi

namespace phi::distributed {

// One rank's end of a group. It only moves bytes: the kernels do all the arithmetic, and so decide
// its order. Every rank makes the same calls in the same order, from one thread at a time.
class PHI_API CommContext {
 public:
  // What goes to one rank, and what comes from it. Either may be empty.
  struct Transfer {
    const void* send;
    size_t send_bytes;
    void* receive;
    size_t receive_bytes;
  };

  CommContext(const CommContext&) = delete;
  CommContext& operator=(const CommContext&) = delete;
  virtual ~CommContext() = default;

  const Place& GetPlace() const { return place_; }
  int GetRank() const { return rank_; }
  int GetSize() const { return size_; }

  // A transfer for each rank, this one included, in the order of the context's stream.
  virtual void Exchange(const DeviceContext& ctx, ArrayView<Transfer> transfers) = 0;
  // `receive` gets each rank's bytes in turn. `send` may be this rank's own place in it.
  virtual void AllGather(const DeviceContext& ctx, const void* send, void* receive, size_t bytes);
  // Ends this rank's waiting, as for a rank that has died, and makes its later calls throw. Another
  // thread may call it: with NCCL, while the first waits for its stream, and is not inside a call.
  // The results of unfinished calls mean nothing. One that is borrowed refuses.
  virtual void Abort() = 0;

 protected:
  CommContext(const Place& place, int rank, int size);

 private:
  Place place_;
  int rank_;
  int size_;
};

// One rank makes it, and passes it to the others by any means.
using NcclUniqueId = std::array<char, 128>;
PHI_API NcclUniqueId MakeNcclUniqueId();
// It returns once all the ranks have called it.
PHI_API std::unique_ptr<CommContext> CreateNcclComm(const GPUPlace& place, const NcclUniqueId& id,
                                                    int rank, int size);
// From the engine's ncclComm_t, which must outlive the result, and is never destroyed or aborted.
PHI_API std::unique_ptr<CommContext> BorrowNcclComm(void* nccl_comm);

// On the CPU, for a thread each. Once one is destroyed or aborted, the others' calls throw.
PHI_API std::vector<std::unique_ptr<CommContext>> CreateThreadComms(int size);

}  // namespace phi::distributed
