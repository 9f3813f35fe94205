#include "phi/core/kernel_key.h"

#include <array>
#include <ostream>

namespace phi {

Backend TransToPhiBackend(const Place& place) {
  switch (place.GetType()) {
    case AllocationType::CPU:
    case AllocationType::GPUPINNED:
      return Backend::CPU;
    case AllocationType::GPU:
      return Backend::GPU;
    case AllocationType::XPU:
      return Backend::XPU;
    case AllocationType::IPU:
      return Backend::IPU;
    case AllocationType::CUSTOM:
      return Backend::CUSTOM;
    default:
      return Backend::UNDEFINED;
  }
}

std::ostream& operator<<(std::ostream& out, Backend backend) {
  static constexpr std::array kNames = {"ALL_BACKEND", "CPU", "ONEDNN", "GPU",   "GPUDNN",
                                        "XPU",         "IPU", "KPS",    "CUSTOM"};
  static_assert(kNames.size() == static_cast<size_t>(Backend::NUM_BACKENDS));
  const auto index = static_cast<size_t>(backend);
  return out << (index < kNames.size() ? kNames[index] : "unknown");
}

std::ostream& operator<<(std::ostream& out, const KernelKey& key) {
  return out << '(' << key.backend() << ", " << key.layout() << ", " << key.dtype() << ')';
}

}  // namespace phi
