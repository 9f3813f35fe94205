#include "core/context/gpu_device.h"
#include "core/cuda/prefetch.h"
#include "phi/common/enforce.h"
#include "phi/core/comm_context.h"

namespace phi {
namespace {

[[noreturn]] void RefuseNccl() {
  PADDLE_THROW(errors::Unavailable("there is no NCCL: libphi was built without CUDA"));
}

}  // namespace

int backends::gpu::GetGPUDeviceCount() { return 0; }

std::shared_ptr<detail::GpuDevice> detail::GpuDevice::Open(int id) {
  PADDLE_THROW(errors::Unavailable("there is no GPU %d: libphi was built without CUDA", id));
}

void detail::PrefetchAsync(const GPUContext& /*ctx*/, ArrayView<const DenseTensor*> /*tensors*/) {}

distributed::NcclUniqueId distributed::MakeNcclUniqueId() { RefuseNccl(); }
std::unique_ptr<distributed::CommContext> distributed::CreateNcclComm(const GPUPlace& /*place*/,
                                                                      const NcclUniqueId& /*id*/,
                                                                      int /*rank*/, int /*size*/) {
  RefuseNccl();
}
std::unique_ptr<distributed::CommContext> distributed::BorrowNcclComm(void* /*nccl_comm*/) {
  RefuseNccl();
}

void detail::PushTraceRange(const char* /*name*/) {}
void detail::PopTraceRange() {}

}  // namespace phi
