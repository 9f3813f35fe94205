#include "phi/compat/memory_utils.h"

#include <cstring>
#include <map>
#include <mutex>

#include "core/context/gpu_device.h"
#include "phi/common/bit_cast.h"

namespace phi::memory_utils {
namespace {

// Not that of the pool's context, which would keep an engine from adopting one later.
detail::GpuDevice& DeviceAt(const Place& place) {
  PADDLE_ENFORCE(is_gpu_place(place),
                 errors::Unimplemented("memory_utils cannot reach memory on %s", place));
  static std::mutex mutex;
  static auto* const devices = new std::map<int, std::shared_ptr<detail::GpuDevice>>;  // for good
  const std::lock_guard lock(mutex);
  std::shared_ptr<detail::GpuDevice>& device = (*devices)[place.GetDeviceId()];
  if (!device) device = detail::GpuDevice::Open(place.GetDeviceId());
  return *device;
}

}  // namespace

Allocator::AllocationPtr Alloc(const Place& place, size_t bytes) {
  if (bytes == 0) return std::make_unique<Allocation>(nullptr, 0, place);
  if (is_cpu_place(place)) return DefaultHostAllocator().Allocate(bytes);
  std::shared_ptr<void> block = DeviceAt(place).AllocateState(bytes);
  return {new Allocation(block.get(), bytes, place), [block](Allocation* allocation) mutable {
            delete allocation;
            block.reset();
          }};
}

Allocator::AllocationPtr Alloc(const Place& place, size_t bytes, const Stream& stream) {
  if (bytes == 0 || is_cpu_place(place)) return Alloc(place, bytes);
  const detail::StreamHandle borrowed(detail::StreamHandle(),
                                      detail::BitCast<gpuStream_t>(stream.id()));
  return DeviceAt(place).Allocate(bytes, borrowed);
}

void Copy(const Place& to_place, void* to, const Place& from_place, const void* from, size_t bytes,
          void* stream) {
  if (bytes == 0) return;
  if (is_host_place(to_place) && is_host_place(from_place)) {
    std::memmove(to, from, bytes);
    return;
  }
  detail::GpuDevice& device = DeviceAt(is_host_place(to_place) ? from_place : to_place);
  // The default stream is not ordered with a context's, as Paddle's callers expect it to be.
  if (stream == nullptr) device.WaitForAllStreams();
  device.CopyAsync(to, from, bytes, static_cast<gpuStream_t>(stream));
  if (stream == nullptr) device.Wait(nullptr);
}

}  // namespace phi::memory_utils
