#include "core/context/gpu_device.h"
#include "core/cuda/prefetch.h"
#include "phi/common/enforce.h"

namespace phi {

int backends::gpu::GetGPUDeviceCount() { return 0; }

std::shared_ptr<detail::GpuDevice> detail::GpuDevice::Open(int id) {
  PADDLE_THROW(errors::Unavailable("there is no GPU %d: libphi was built without CUDA", id));
}

void detail::PrefetchAsync(const GPUContext& /*ctx*/, ArrayView<const DenseTensor*> /*tensors*/) {}

void detail::PushTraceRange(const char* /*name*/) {}
void detail::PopTraceRange() {}

}  // namespace phi
