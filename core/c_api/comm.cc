#include "core/c_api/comm.h"

#include <algorithm>

#include "core/c_api/context.h"
#include "core/c_api/dlpack.h"
#include "core/c_api/status.h"

namespace distributed = phi::distributed;
using phi::c_api::Guarded;
using phi::c_api::NotNull;

static_assert(PHI_UNIQUE_ID_BYTES == sizeof(distributed::NcclUniqueId));

phi_status phi_comm_unique_id(char id[PHI_UNIQUE_ID_BYTES]) {
  return Guarded([&] {
    std::copy_n(distributed::MakeNcclUniqueId().begin(), PHI_UNIQUE_ID_BYTES, NotNull(id, "id"));
  });
}

phi_status phi_comm_create(int32_t gpu, const char id[PHI_UNIQUE_ID_BYTES], int32_t rank,
                           int32_t size, phi_comm** comm) {
  return Guarded([&] {
    *NotNull(comm, "comm") = nullptr;
    distributed::NcclUniqueId own{};
    std::copy_n(NotNull(id, "id"), own.size(), own.begin());
    const phi::GPUPlace place(phi::c_api::FromDLPack(DLDevice{kDLCUDA, gpu}).GetDeviceId());
    *comm = new phi_comm{distributed::CreateNcclComm(place, own, rank, size)};
  });
}

phi_status phi_comm_borrow(void* nccl_comm, phi_comm** comm) {
  return Guarded([&] {
    *NotNull(comm, "comm") = nullptr;
    *comm = new phi_comm{distributed::BorrowNcclComm(nccl_comm)};
  });
}

phi_status phi_comm_create_threads(int32_t size, phi_comm** comms) {
  return Guarded([&] {
    NotNull(comms, "comms");
    for (auto& comm : distributed::CreateThreadComms(size))
      *comms++ = new phi_comm{std::move(comm)};
  });
}

void phi_comm_destroy(phi_comm* comm) { delete comm; }

phi_status phi_comm_describe(const phi_comm* comm, int32_t* rank, int32_t* size, DLDevice* device) {
  return Guarded([&] {
    const distributed::CommContext& own = *NotNull(comm, "comm")->own;
    *NotNull(rank, "rank") = own.GetRank();
    *NotNull(size, "size") = own.GetSize();
    *NotNull(device, "device") = is_gpu_place(own.GetPlace())
                                     ? DLDevice{kDLCUDA, own.GetPlace().GetDeviceId()}
                                     : DLDevice{kDLCPU, 0};
  });
}

phi_status phi_comm_abort(phi_comm* comm) {
  return Guarded([&] { NotNull(comm, "comm")->own->Abort(); });
}

phi_status phi_context_set_comm(phi_context* context, phi_comm* comm) {
  return Guarded([&] {
    distributed::CommContext* own = comm != nullptr ? comm->own.get() : nullptr;
    if (NotNull(context, "context")->cpu) context->cpu->SetCommContext(own);
    if (context->gpu) context->gpu->SetCommContext(own);
    context->spare_gpu = context->gpu;
  });
}
