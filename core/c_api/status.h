#pragma once

#include "phi/c_api.h"
#include "phi/common/enforce.h"

namespace phi::c_api {

// Keeps the text of the exception being handled for phi_last_error, and returns its status.
phi_status ReportCurrentException() noexcept;

// Every function of the ABI that can fail runs inside this.
template <typename Body>
phi_status Guarded(Body body) noexcept {
  try {
    body();
    return PHI_OK;
  } catch (...) {
    return ReportCurrentException();
  }
}

template <typename T>
T* NotNull(T* pointer, const char* name) {
  PADDLE_ENFORCE_NOT_NULL(pointer, errors::InvalidArgument("%s is null", name));
  return pointer;
}

}  // namespace phi::c_api
