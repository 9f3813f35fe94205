#include "phi/core/place.h"

#include <array>
#include <ostream>

#include "phi/common/enforce.h"

namespace phi {
namespace {

const char* NameOf(AllocationType type) {
  static constexpr std::array kNames = {"no device", "cpu", "gpu",   "gpu_pinned",
                                        "xpu",       "ipu", "custom"};
  const auto index = static_cast<uint8_t>(type);
  return kNames[index < kNames.size() ? index : 0];
}

}  // namespace

Place::Place(const Place& place, AllocationType type) : Place(place) {
  PADDLE_ENFORCE(type_ == type, errors::InvalidArgument("a %s place is needed, but this one is %s",
                                                        NameOf(type), place));
}

GPUPlace::GPUPlace(int id) : Place(AllocationType::GPU, static_cast<int8_t>(id)) {
  PADDLE_ENFORCE(id >= 0 && id <= INT8_MAX,
                 errors::InvalidArgument("a GPU's number must be from 0 to 127, but is %d", id));
}

std::string Place::DebugString() const {
  const bool is_numbered = type_ != AllocationType::UNDEFINED && !is_host_place(*this);
  return is_numbered ? Sprintf("%s:%d", NameOf(type_), device) : NameOf(type_);
}

std::ostream& operator<<(std::ostream& out, AllocationType type) { return out << NameOf(type); }

std::ostream& operator<<(std::ostream& out, const Place& place) {
  return out << place.DebugString();
}

}  // namespace phi
