#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "phi/core/place.h"

struct CUstream_st;

namespace phi {

using gpuStream_t = CUstream_st*;  // cudaStream_t

// A block of memory. It borrows the block unless it is given a deleter.
class PHI_API Allocation {
 public:
  using DeleterFnPtr = void (*)(Allocation*);

  Allocation(void* data, size_t size, const Place& place)
      : Allocation(data, size, nullptr, place) {}
  Allocation(void* data, size_t size, DeleterFnPtr deleter, const Place& place)
      : data_(data), size_(size), deleter_(deleter), place_(place) {}
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  virtual ~Allocation() {
    if (deleter_ != nullptr) deleter_(this);
  }

  void* ptr() const { return data_; }
  size_t size() const { return size_; }
  const Place& place() const { return place_; }

 private:
  void* data_;
  size_t size_;
  DeleterFnPtr deleter_;
  Place place_;
};

class PHI_API Allocator {
 public:
  using AllocationPtr = std::unique_ptr<Allocation, std::function<void(Allocation*)>>;

  virtual ~Allocator() = default;

  virtual AllocationPtr Allocate(size_t bytes) = 0;

  // What a GPU context calls. A block may be released while work that uses it is still queued on
  // `stream`, and one handed out during a capture must stay reserved while the graph lives.
  virtual AllocationPtr AllocateOnStream(size_t bytes, gpuStream_t /*stream*/) {
    return Allocate(bytes);
  }

  virtual bool IsAllocThreadSafe() const { return false; }
};

// Heap memory, aligned to 64 bytes.
PHI_API Allocator& DefaultHostAllocator();

}  // namespace phi
