#include <atomic>
#include <thread>

#include "core/cuda/nccl.h"
#include "phi/core/cuda_guards.cuh"
#include "phi/core/gpu_context.h"

namespace phi::distributed {
namespace {

using backends::gpu::GPUDeviceGuard;
using detail::Nccl;

class NcclComm final : public CommContext {
 public:
  NcclComm(const Nccl& nccl, const GPUPlace& place, int rank, int size)
      : CommContext(place, rank, size), nccl_(nccl) {}
  ~NcclComm() override {
    if (is_owned_ && comm_ != nullptr) nccl_.CommDestroy(comm_);
  }

  void Borrow(Nccl::Comm comm) { comm_ = comm; }
  void Create(const NcclUniqueId& id) {
    const GPUDeviceGuard guard(GetPlace().GetDeviceId());
    Nccl::Comm comm = nullptr;
    nccl_.Check(nccl_.CommInitRank(&comm, GetSize(), id, GetRank()));
    comm_ = comm;
    is_owned_ = true;
  }

  void Exchange(const DeviceContext& ctx, ArrayView<Transfer> transfers) override {
    Enqueue(ctx, [&](Nccl::Comm comm, gpuStream_t stream) {
      nccl_.Check(nccl_.GroupStart());
      // The group must be ended whatever happens, and then reports the first error in it.
      for (int peer = 0; peer < GetSize(); ++peer) {
        const auto& [send, send_bytes, receive, receive_bytes] = transfers[peer];
        if (send_bytes > 0) nccl_.Send(send, send_bytes, Nccl::kUint8, peer, comm, stream);
        if (receive_bytes > 0) nccl_.Recv(receive, receive_bytes, Nccl::kUint8, peer, comm, stream);
      }
      return nccl_.GroupEnd();
    });
  }

  void AllGather(const DeviceContext& ctx, const void* send, void* receive, size_t bytes) override {
    Enqueue(ctx, [&](Nccl::Comm comm, gpuStream_t stream) {
      return nccl_.AllGather(send, receive, bytes, Nccl::kUint8, comm, stream);
    });
  }

  void Abort() override {
    PADDLE_ENFORCE(is_owned_, errors::PreconditionNotMet(
                                  "a borrowed communicator can be aborted only by its owner"));
    if (const Nccl::Comm comm = comm_.exchange(nullptr)) nccl_.Check(nccl_.CommAbort(comm));
  }

 private:
  template <typename Call>
  void Enqueue(const DeviceContext& ctx, Call call) {
    const Nccl::Comm comm = comm_;
    PADDLE_ENFORCE_NOT_NULL(comm, errors::Unavailable("the group has ended: it was aborted"));
    const GPUDeviceGuard guard(GetPlace().GetDeviceId());
    Nccl::Result result = call(comm, DowncastContext<GPUContext>(ctx).stream());
    // A non-blocking communicator returns before its kernel is in the stream.
    for (; result == Nccl::kInProgress; std::this_thread::yield())
      nccl_.Check(nccl_.CommGetAsyncError(comm, &result));
    nccl_.Check(result);
  }

  const Nccl& nccl_;
  std::atomic<Nccl::Comm> comm_ = nullptr;
  bool is_owned_ = false;
};

}  // namespace

NcclUniqueId MakeNcclUniqueId() {
  const Nccl& nccl = Nccl::Get();
  NcclUniqueId id{};
  nccl.Check(nccl.GetUniqueId(&id));
  return id;
}

std::unique_ptr<CommContext> CreateNcclComm(const GPUPlace& place, const NcclUniqueId& id, int rank,
                                            int size) {
  auto comm = std::make_unique<NcclComm>(Nccl::Get(), place, rank, size);
  comm->Create(id);
  return comm;
}

std::unique_ptr<CommContext> BorrowNcclComm(void* nccl_comm) {
  PADDLE_ENFORCE_NOT_NULL(nccl_comm, errors::InvalidArgument("the ncclComm_t is null"));
  const Nccl& nccl = Nccl::AlreadyLoaded();
  const auto ask = [&](auto query) {
    int answer = 0;
    nccl.Check(query(nccl_comm, &answer));
    return answer;
  };
  auto comm = std::make_unique<NcclComm>(nccl, GPUPlace(ask(nccl.CommCuDevice)),
                                         ask(nccl.CommUserRank), ask(nccl.CommCount));
  comm->Borrow(nccl_comm);
  return comm;
}

}  // namespace phi::distributed
