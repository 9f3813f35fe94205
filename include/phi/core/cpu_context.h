#pragma once

#include "phi/core/device_context.h"

namespace phi {

// CPU kernels run on the calling thread, and are done when they return.
class PHI_API CPUContext : public DeviceContext {
 public:
  static constexpr AllocationType kPlaceType = AllocationType::CPU;

  CPUContext();
  explicit CPUContext(const CPUPlace& /*place*/) : CPUContext() {}

  void Wait() const override {}
  RandomCall NextRandomCall() const override;
  uint32_t TakeDataFaults() const override;
  void TakeDataFaultsAsync(uint32_t* destination) const override;

 private:
  Allocator::AllocationPtr Allocate(Allocator* adopted, size_t bytes,
                                    Lifetime lifetime) const override;
};

}  // namespace phi
