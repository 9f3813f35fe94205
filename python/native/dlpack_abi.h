// The parts of DLPack 1.x's published ABI that the 0.6 header lacks.
#pragma once

#include <cstdint>

#include "phi/c_api.h"

namespace phi::python {

inline constexpr uint32_t kDLPackMajorVersion = 1;

// DLManagedTensorVersioned.
struct VersionedTensor {
  uint32_t major_version;
  uint32_t minor_version;
  void* manager_ctx;
  void (*deleter)(VersionedTensor* self);
  uint64_t flags;
  DLTensor dl_tensor;
};

// DLPackExchangeAPI, which a tensor type may offer as __dlpack_c_exchange_api__. Its functions
// return 0, or set a Python exception.
struct ExchangeApi {
  uint32_t major_version;
  uint32_t minor_version;
  const ExchangeApi* previous;
  void* unused_functions[3];
  int (*view)(void* tensor, DLTensor* view);  // may be null
  int (*current_stream)(DLDeviceType type, int32_t id, void** stream);
};

}  // namespace phi::python
