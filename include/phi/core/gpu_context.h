#pragma once

#include <array>
#include <memory>
#include <string>
#include <type_traits>

#include "phi/core/device_context.h"

namespace phi {

namespace backends::gpu {
// 0 where there is no driver or the library was built without CUDA. Never throws.
PHI_API int GetGPUDeviceCount();
}  // namespace backends::gpu

struct GpuProperties {
  std::string name;
  int compute_capability;  // 10 * major + minor
  int sm_count;
  int max_threads_per_block;
  int max_threads_per_sm;
  std::array<unsigned, 3> max_grid;
};

// A stream and an allocator, over state that its copies share. Memory comes from a stream-ordered
// pool until SetAllocator is called.
class PHI_API GPUContext : public DeviceContext {
 public:
  static constexpr AllocationType kPlaceType = AllocationType::GPU;

  // Creates a non-blocking stream. With `init` false it starts on CUDA's default stream.
  explicit GPUContext(const GPUPlace& place = GPUPlace(), bool init = true,
                      int stream_priority = 0);
  // Adopts the engine's stream, which must outlive the tensors allocated on it.
  GPUContext(const GPUPlace& place, gpuStream_t stream);
  // A stream held as void* or as an integer would convert to `init`, and so be ignored.
  template <typename Handle, typename = std::enable_if_t<!std::is_same_v<Handle, bool> &&
                                                         !std::is_null_pointer_v<Handle>>>
  GPUContext(const GPUPlace& place, Handle cast_it_to_gpuStream_t,
             int stream_priority = 0) = delete;

  gpuStream_t stream() const { return stream_.get(); }
  void SetStream(gpuStream_t stream);
  // A copy on another stream; it allocates nothing. It has no workspace, since two streams cannot
  // share one.
  GPUContext WithStream(gpuStream_t stream) const;

  // Programmatic dependent launch lets a kernel start up while the one before it finishes. New
  // contexts take the setting from FLAGS_use_dependent_launch.
  bool uses_dependent_launch() const { return dependent_launch_; }
  void SetDependentLaunch(bool enabled) { dependent_launch_ = enabled; }

  const GpuProperties& properties() const;
  int GetComputeCapability() const { return properties().compute_capability; }
  int GetSMCount() const { return properties().sm_count; }
  int GetMaxThreadsPerBlock() const { return properties().max_threads_per_block; }
  int GetMaxPhysicalThreadCount() const { return GetSMCount() * properties().max_threads_per_sm; }
  std::array<unsigned, 3> GetCUDAMaxGridDimSize() const { return properties().max_grid; }

  void Wait() const override;
  RandomCall NextRandomCall() const override;
  uint32_t TakeDataFaults() const override;
  void TakeDataFaultsAsync(uint32_t* destination) const override;
  uint32_t* data_fault_word() const override;
  // Between any two of host and device memory. A copy into pageable memory is done on return.
  void CopyAsync(void* destination, const void* source, size_t bytes) const;

 private:
  friend class GPUGraph;

  GPUContext(const GPUPlace& place, const std::shared_ptr<detail::GpuDevice>& device);

  Allocator::AllocationPtr Allocate(Allocator* adopted, size_t bytes,
                                    Lifetime lifetime) const override;

  std::shared_ptr<detail::GpuDevice> device_;
  std::shared_ptr<CUstream_st> stream_;
  bool dependent_launch_;
};

}  // namespace phi
