// How the ranks' values meet in a reduction. Either way each element's are then reduced in the
// order of the ranks, so the way has no bearing on a result's bits.
//
//   small:  every rank gathers all the inputs, and reduces them.    One step; (R - 1) n bytes in.
//   large:  rank j gets part j of each input, and reduces those.    Two steps; 2 (R - 1) n / R, as
//           Then all gather the reduced parts.                      in a ring.
//
// Internal header: its names are not part of the API.
#pragma once

#include "phi/core/comm_context.h"
#include "phi/core/kernel_context.h"

namespace phi::funcs {

// Throws, naming the op, unless the context has one for its own device.
distributed::CommContext& CommOf(const DeviceContext& ctx, const char* op);

// The same elements from each rank, `pitch` bytes apart.
struct RankCopies {
  const void* first;
  size_t pitch;
  int count;
};

class RankExchange {
 public:
  RankExchange(const DeviceContext& ctx, const char* op, const DenseTensor& x);
  // For an op whose first input is x. It never falls as x grows.
  static size_t WorkspaceBytes(const KernelContext& call);

  bool is_in_parts() const { return part_bytes_ < bytes_; }
  // The bytes of x that this rank reduces.
  size_t own_begin() const { return BeginOf(comm_.GetRank()); }
  size_t own_bytes() const { return BytesOf(comm_.GetRank()); }

  // Those bytes of every rank's x. They last as long as this does.
  RankCopies Collect(const void* x);
  // `result` has x's size. Its own bytes go to the other ranks, and theirs fill the rest.
  void Share(void* result) const;

 private:
  size_t BeginOf(int rank) const;
  size_t BytesOf(int rank) const;

  const DeviceContext& ctx_;
  distributed::CommContext& comm_;
  size_t bytes_;
  size_t part_bytes_;
  Allocator::AllocationPtr copies_;
};

}  // namespace phi::funcs
