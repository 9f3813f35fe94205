// Internal header: its names are not part of the API.
#pragma once

#include <cstring>

#include "phi/common/macros.h"

namespace phi::detail {

template <typename To, typename From>
HOSTDEVICE inline To BitCast(const From& from) {
  static_assert(sizeof(To) == sizeof(From), "BitCast needs two types of one size");
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof(To));
  return to;
}

}  // namespace phi::detail
