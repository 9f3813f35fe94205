#include "phi/core/gpu_context.h"

#include "core/context/gpu_device.h"
#include "phi/common/enforce.h"
#include "phi/core/flag_macros.h"

PHI_DEFINE_EXPORTED_bool(use_dependent_launch, true,
                         "Whether new GPU contexts use programmatic dependent launch.");
PHI_DEFINE_EXPORTED_uint64(gpu_pool_reserve_mb, 256,
                           "MiB that a new GPU context's pool may hold on to while it is idle.");
PHI_DEFINE_EXPORTED_bool(use_cuda_memory_pool, true,
                         "Whether new GPU contexts use CUDA's memory pools where the device has "
                         "them, rather than cudaMalloc.");

namespace phi {

GPUContext::GPUContext(const GPUPlace& place, const std::shared_ptr<detail::GpuDevice>& device)
    : DeviceContext(place, device->AllocateState(sizeof(uint32_t))),
      device_(device),
      dependent_launch_(FLAGS_use_dependent_launch) {}

GPUContext::GPUContext(const GPUPlace& place, bool init, int stream_priority)
    : GPUContext(place, detail::GpuDevice::Open(place.GetDeviceId())) {
  if (init) stream_ = device_->CreateStream(stream_priority);
}

GPUContext::GPUContext(const GPUPlace& place, gpuStream_t stream) : GPUContext(place, false) {
  SetStream(stream);
}

void GPUContext::SetStream(gpuStream_t stream) {
  // A stream of our own must not be destroyed by being adopted again.
  if (stream != stream_.get()) stream_ = detail::StreamHandle(detail::StreamHandle(), stream);
}

GPUContext GPUContext::WithStream(gpuStream_t stream) const {
  GPUContext view = *this;
  view.SetStream(stream);
  view.SetWorkspace(nullptr, 0);
  return view;
}

const GpuProperties& GPUContext::properties() const { return device_->properties(); }

void GPUContext::Wait() const {
  PADDLE_ENFORCE(!device_->IsCapturing(stream()),
                 errors::PreconditionNotMet("cannot wait for a stream that is being captured"));
  device_->Wait(stream());
}

DeviceContext::RandomCall GPUContext::NextRandomCall() const {
  if (device_->IsCapturing(stream()))
    return {GetGenerator()->NewReplaySlot(device_, stream()), data_fault_word()};
  return {kps::RandomSource::Eager(GetGenerator()->NextStream()), DeviceContext::data_fault_word()};
}

uint32_t GPUContext::TakeDataFaults() const {
  PADDLE_ENFORCE(!device_->IsCapturing(stream()),
                 errors::PreconditionNotMet(
                     "TakeDataFaults waits, so it cannot be captured; use TakeDataFaultsAsync"));
  const Allocator::AllocationPtr taken = device_->Allocate(sizeof(uint32_t), stream_);
  TakeDataFaultsAsync(static_cast<uint32_t*>(taken->ptr()));
  uint32_t faults = 0;
  CopyAsync(&faults, taken->ptr(), sizeof(faults));
  device_->Wait(stream());
  return faults;
}

void GPUContext::TakeDataFaultsAsync(uint32_t* destination) const {
  device_->TakeWordAsync(data_fault_word(), destination, stream());
}

uint32_t* GPUContext::data_fault_word() const {
  device_->KeepForGraph(fault_state(), stream());
  return DeviceContext::data_fault_word();
}

void GPUContext::CopyAsync(void* destination, const void* source, size_t bytes) const {
  device_->CopyAsync(destination, source, bytes, stream());
}

Allocator::AllocationPtr GPUContext::Allocate(Allocator* adopted, size_t bytes,
                                              Lifetime lifetime) const {
  if (adopted != nullptr) return adopted->AllocateOnStream(bytes, stream());
  // The graph would allocate it again at each replay, and the second replay would fail.
  PADDLE_ENFORCE(lifetime == Lifetime::kScratch || !device_->IsCapturing(stream()),
                 errors::PreconditionNotMet(
                     "the default pool cannot allocate an output during a graph capture; allocate "
                     "the outputs first, or give the context the engine's allocator"));
  return device_->Allocate(bytes, stream_);
}

}  // namespace phi
