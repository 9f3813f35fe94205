#include "phi/core/comm_context.h"

namespace phi::distributed {

CommContext::CommContext(const Place& place, int rank, int size)
    : place_(place), rank_(rank), size_(size) {
  PADDLE_ENFORCE(rank >= 0 && rank < size,
                 errors::InvalidArgument("a group of %d ranks has no rank %d", size, rank));
}

void CommContext::AllGather(const DeviceContext& ctx, const void* send, void* receive,
                            size_t bytes) {
  std::vector<Transfer> transfers(size_);
  for (int rank = 0; rank < size_; ++rank) {
    void* place = static_cast<char*>(receive) + rank * bytes;
    if (rank != rank_ || place != send) transfers[rank] = {send, bytes, place, bytes};
  }
  Exchange(ctx, transfers);
}

}  // namespace phi::distributed
