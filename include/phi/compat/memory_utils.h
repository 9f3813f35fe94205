// Memory without a context. It never comes from an engine's allocator.
#pragma once

#include <cstdint>
#include <memory>

#include "phi/core/allocator.h"

namespace phi {

using StreamId = uint64_t;

// A CUDA stream's handle, as a number.
class Stream {
 public:
  explicit Stream(StreamId id) : id_(id) {}
  StreamId id() const { return id_; }

 private:
  StreamId id_;
};

namespace memory_utils {

// GPU memory is allocated and released in the order of `stream`.
PHI_API Allocator::AllocationPtr Alloc(const Place& place, size_t bytes, const Stream& stream);
// Any stream may use it. Releasing it waits for the whole device, and it cannot be captured.
PHI_API Allocator::AllocationPtr Alloc(const Place& place, size_t bytes);

template <typename... OptionalStream>
std::shared_ptr<Allocation> AllocShared(const Place& place, size_t bytes,
                                        const OptionalStream&... stream) {
  return Alloc(place, bytes, stream...);
}

// On `stream`; a copy into pageable memory is done on return. With a null stream it first waits
// for the whole device, and any copy is done on return.
PHI_API void Copy(const Place& to_place, void* to, const Place& from_place, const void* from,
                  size_t bytes, void* stream = nullptr);

}  // namespace memory_utils
}  // namespace phi
