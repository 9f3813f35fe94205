// NCCL, which is loaded on first use. These few functions have kept their types since NCCL 2.7, so
// they are declared here, and the build needs no header of it.
#pragma once

#include "phi/core/comm_context.h"

namespace phi::detail {

class Nccl {
 public:
  using Comm = void*;
  using Result = int;
  static constexpr Result kInProgress = 7;
  static constexpr int kUint8 = 1;

  // Both throw Unavailable, with advice, and a later call tries again. A communicator works only
  // with the copy of NCCL that made it, so the second never loads one.
  static const Nccl& Get();
  static const Nccl& AlreadyLoaded();

  void Check(Result result) const;

  Result (*GetUniqueId)(distributed::NcclUniqueId* id);
  Result (*CommInitRank)(Comm* comm, int size, distributed::NcclUniqueId id, int rank);
  Result (*CommDestroy)(Comm comm);
  Result (*CommAbort)(Comm comm);
  Result (*CommCount)(Comm comm, int* size);
  Result (*CommUserRank)(Comm comm, int* rank);
  Result (*CommCuDevice)(Comm comm, int* device);
  Result (*CommGetAsyncError)(Comm comm, Result* state);
  Result (*GroupStart)();
  Result (*GroupEnd)();
  Result (*Send)(const void* data, size_t count, int dtype, int peer, Comm comm,
                 gpuStream_t stream);
  Result (*Recv)(void* data, size_t count, int dtype, int peer, Comm comm, gpuStream_t stream);
  Result (*AllGather)(const void* send, void* receive, size_t count, int dtype, Comm comm,
                      gpuStream_t stream);
  const char* (*GetErrorString)(Result result);

 private:
  explicit Nccl(void* library);
};

}  // namespace phi::detail
