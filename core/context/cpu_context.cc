#include "phi/core/cpu_context.h"

#include "phi/common/enforce.h"

namespace phi {

CPUContext::CPUContext() : DeviceContext(CPUPlace(), std::make_shared<uint32_t>(0)) {}

DeviceContext::RandomCall CPUContext::NextRandomCall() const {
  return {kps::RandomSource::Eager(GetGenerator()->NextStream()), data_fault_word()};
}

uint32_t CPUContext::TakeDataFaults() const {
  return __atomic_exchange_n(data_fault_word(), 0, __ATOMIC_RELAXED);
}

void CPUContext::TakeDataFaultsAsync(uint32_t* destination) const {
  PADDLE_ENFORCE_NOT_NULL(destination,
                          errors::InvalidArgument("TakeDataFaultsAsync needs a destination"));
  *destination = TakeDataFaults();
}

Allocator::AllocationPtr CPUContext::Allocate(Allocator* adopted, size_t bytes,
                                              Lifetime /*lifetime*/) const {
  return (adopted ? *adopted : DefaultHostAllocator()).Allocate(bytes);
}

}  // namespace phi
