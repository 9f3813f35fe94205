#include "phi/core/allocator.h"

#include <cstdlib>

#include "phi/common/enforce.h"

namespace phi {
namespace {

class HostAllocator final : public Allocator {
 public:
  AllocationPtr Allocate(size_t bytes) override {
    void* data = nullptr;
    PADDLE_ENFORCE(posix_memalign(&data, 64, bytes) == 0,
                   errors::ResourceExhausted("cannot allocate %d bytes of host memory", bytes));
    const auto release = [](Allocation* allocation) { free(allocation->ptr()); };
    return std::make_unique<Allocation>(data, bytes, release, CPUPlace());
  }

  bool IsAllocThreadSafe() const override { return true; }
};

}  // namespace

Allocator& DefaultHostAllocator() {
  static auto* const allocator = new HostAllocator;  // never destroyed: usable during exit
  return *allocator;
}

}  // namespace phi
