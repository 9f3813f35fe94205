#include "phi/core/device_context.h"

#include <algorithm>
#include <utility>

#include "phi/common/enforce.h"

namespace phi {
namespace {

Allocator::AllocationPtr Borrowed(void* data, size_t bytes, const Place& place) {
  return std::make_unique<Allocation>(data, bytes, place);
}

// Calls allocate(bytes), and makes sure that an engine's allocator gave what was asked for.
template <typename Allocate>
Allocator::AllocationPtr CheckedBlock(size_t bytes, const Place& place, Allocate allocate) {
  if (bytes == 0) return Borrowed(nullptr, 0, place);
  Allocator::AllocationPtr block = allocate(bytes);
  PADDLE_ENFORCE(block && block->ptr() != nullptr && block->size() >= bytes,
                 errors::ResourceExhausted("the allocator did not supply %d bytes", bytes));
  PADDLE_ENFORCE(
      block->place() == place,
      errors::InvalidArgument("the allocator supplied memory on %s, but it must be on %s",
                              block->place(), place));
  return block;
}

template <typename Allocate>
void* GiveMemory(DenseTensor* tensor, DataType dtype, size_t requested_size, const Place& place,
                 Allocate allocate) {
  PADDLE_ENFORCE_NOT_NULL(tensor, errors::InvalidArgument("the tensor to allocate is null"));
  DenseTensorMeta meta = tensor->meta();
  meta.dtype = dtype;
  PADDLE_ENFORCE(meta.valid(), errors::InvalidArgument("cannot allocate a %s tensor of shape %s",
                                                       dtype, meta.dims));
  const size_t needed = meta.SpanBytes();
  PADDLE_ENFORCE(requested_size == 0 || requested_size >= needed,
                 errors::InvalidArgument("%d bytes were requested, but a %s tensor of shape %s "
                                         "needs %d",
                                         requested_size, dtype, meta.dims, needed));
  const size_t bytes = std::max(needed, requested_size);
  if (tensor->place() != place || !tensor->HasRoomFor(bytes)) {
    PADDLE_ENFORCE(!tensor->borrows_memory(),
                   errors::InvalidArgument(
                       "a tensor borrows %d bytes on %s, but needs %d from offset %d on %s",
                       tensor->capacity(), tensor->place(), bytes, tensor->offset(), place));
    tensor->ResetHolder(CheckedBlock(bytes, place, allocate));
  }
  tensor->set_type(dtype);
  return tensor->data();
}

}  // namespace

DeviceContext::DeviceContext(const Place& place, std::shared_ptr<void> data_fault_word)
    : place_(place),
      data_fault_word_(std::move(data_fault_word)),
      own_generator_(std::make_shared<Generator>()) {}

void* DeviceContext::Alloc(DenseTensor* tensor, DataType dtype, size_t requested_size) const {
  return GiveMemory(tensor, dtype, requested_size, place_,
                    [&](size_t bytes) { return Allocate(allocator_, bytes, Lifetime::kOutput); });
}

void* DeviceContext::HostAlloc(DenseTensor* tensor, DataType dtype, size_t requested_size) const {
  Allocator& allocator = host_allocator_ ? *host_allocator_ : DefaultHostAllocator();
  return GiveMemory(tensor, dtype, requested_size, CPUPlace(),
                    [&](size_t bytes) { return allocator.Allocate(bytes); });
}

Allocator::AllocationPtr DeviceContext::AllocScratch(size_t bytes) const {
  if (workspace_ == nullptr) {
    return CheckedBlock(
        bytes, place_, [&](size_t size) { return Allocate(allocator_, size, Lifetime::kScratch); });
  }
  PADDLE_ENFORCE(
      bytes <= workspace_bytes_,
      errors::ResourceExhausted("an op needs %d bytes of scratch, but the workspace has %d", bytes,
                                workspace_bytes_));
  return Borrowed(workspace_, bytes, place_);
}

void DeviceContext::SetWorkspace(void* data, size_t bytes) {
  PADDLE_ENFORCE(
      reinterpret_cast<uintptr_t>(data) % 16 == 0,
      errors::InvalidArgument("a workspace must be aligned to 16 bytes, but is at %p", data));
  PADDLE_ENFORCE(data != nullptr || bytes == 0,
                 errors::InvalidArgument("a workspace of %d bytes is null", bytes));
  workspace_ = data;
  workspace_bytes_ = bytes;
}

}  // namespace phi
