// Internal names: DowncastContext.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "phi/common/enforce.h"
#include "phi/core/dense_tensor.h"
#include "phi/core/generator.h"

namespace phi {

namespace distributed {
class CommContext;
}

// Bits of the data-fault word. A kernel that meets data it cannot use writes its documented
// stand-in result and sets its bit, which stays set until it is taken.
inline constexpr uint32_t kSamplingRowFault = 1U << 0;
inline constexpr uint32_t kEmbeddingIdFault = 1U << 1;
inline constexpr uint32_t kSequenceOffsetsFault = 1U << 2;
inline constexpr uint32_t kCacheIndexFault = 1U << 3;
inline constexpr uint32_t kPositionFault = 1U << 4;
inline constexpr uint32_t kQuantizationFault = 1U << 5;
inline constexpr uint32_t kRoutingFault = 1U << 6;

// What a kernel needs of a device. Copies share the generator and the data-fault word. The setters
// borrow, and null restores the default.
class PHI_API DeviceContext {
 public:
  virtual ~DeviceContext() = default;

  const Place& GetPlace() const { return place_; }
  // Blocks until the context's work is done.
  virtual void Wait() const = 0;

  // Gives `tensor` this dtype and memory for its shape, or for `requested_size` bytes. Memory that
  // is large enough and in the right place is kept. Other memory is replaced, unless it is
  // borrowed, which is an error.
  void* Alloc(DenseTensor* tensor, DataType dtype, size_t requested_size = 0) const;
  void* HostAlloc(DenseTensor* tensor, DataType dtype, size_t requested_size = 0) const;
  template <typename T>
  T* Alloc(DenseTensor* tensor, size_t requested_size = 0) const {
    return static_cast<T*>(Alloc(tensor, CppTypeToDataType<T>::Type(), requested_size));
  }
  template <typename T>
  T* HostAlloc(DenseTensor* tensor, size_t requested_size = 0) const {
    return static_cast<T*>(HostAlloc(tensor, CppTypeToDataType<T>::Type(), requested_size));
  }

  // Memory for the length of one op: the start of the workspace if one is set, else from the
  // allocator. An op asks once, and divides the block itself.
  Allocator::AllocationPtr AllocScratch(size_t bytes) const;
  // `data` must be aligned to 16 bytes.
  void SetWorkspace(void* data, size_t bytes);

  void SetAllocator(Allocator* allocator) { allocator_ = allocator; }
  void SetHostAllocator(Allocator* allocator) { host_allocator_ = allocator; }

  Generator* GetGenerator() const { return generator_ ? generator_ : own_generator_.get(); }
  void SetGenerator(Generator* generator) { generator_ = generator; }
  // What a random kernel needs for one call. They come together so that a GPU context has to ask
  // only once whether it is being captured.
  struct RandomCall {
    kps::RandomSource random;
    uint32_t* data_faults;
  };
  virtual RandomCall NextRandomCall() const = 0;

  // The group of ranks that the collectives work in. There is none by default.
  distributed::CommContext* GetCommContext() const { return comm_context_; }
  void SetCommContext(distributed::CommContext* comm_context) { comm_context_ = comm_context; }

  // Waits for the context's work, and returns and clears the data-fault word.
  virtual uint32_t TakeDataFaults() const = 0;
  // The same in stream order, without waiting; it can be captured. The device must be able to
  // write `destination`.
  virtual void TakeDataFaultsAsync(uint32_t* destination) const = 0;
  // For kernels, which set its bits atomically.
  virtual uint32_t* data_fault_word() const { return static_cast<uint32_t*>(fault_state().get()); }

 protected:
  enum class Lifetime : uint8_t { kOutput, kScratch };

  DeviceContext(const Place& place, std::shared_ptr<void> data_fault_word);
  DeviceContext(const DeviceContext&) = default;
  DeviceContext(DeviceContext&&) = default;
  DeviceContext& operator=(const DeviceContext&) = default;
  DeviceContext& operator=(DeviceContext&&) = default;

  const std::shared_ptr<void>& fault_state() const { return data_fault_word_; }

  // `adopted` is what SetAllocator was given, if anything.
  virtual Allocator::AllocationPtr Allocate(Allocator* adopted, size_t bytes,
                                            Lifetime lifetime) const = 0;

 private:
  Place place_;
  std::shared_ptr<void> data_fault_word_;
  std::shared_ptr<Generator> own_generator_;
  Generator* generator_ = nullptr;
  distributed::CommContext* comm_context_ = nullptr;
  Allocator* allocator_ = nullptr;
  Allocator* host_allocator_ = nullptr;
  void* workspace_ = nullptr;
  size_t workspace_bytes_ = 0;
};

// Throws unless `ctx` is a Context.
template <typename Context>
const Context& DowncastContext(const DeviceContext& ctx) {
  if constexpr (!std::is_same_v<Context, DeviceContext>) {
    PADDLE_ENFORCE(ctx.GetPlace().GetType() == Context::kPlaceType,
                   errors::InvalidArgument("a %s kernel was called with a context on %s",
                                           Context::kPlaceType, ctx.GetPlace()));
  }
  return static_cast<const Context&>(ctx);
}

}  // namespace phi
