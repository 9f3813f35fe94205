#include "phi/common/errors.h"

#include <array>

namespace phi {

std::string ErrorSummary::to_string() const {
#define PHI_ERROR_NAME(Name, CODE) #Name,
  static constexpr std::array kNames = {"Error", PHI_FOR_EACH_ERROR(PHI_ERROR_NAME)};
#undef PHI_ERROR_NAME
  return Sprintf("%s: %s", kNames.at(static_cast<size_t>(code_)), message_);
}

enforce::EnforceNotMet::EnforceNotMet(ErrorSummary summary, const char* file, int line,
                                      const std::string& check)
    : summary_(std::move(summary)),
      what_(Sprintf("%s (%s%s%s:%d)", summary_.to_string(), check, check.empty() ? "" : "; ", file,
                    line)) {}

}  // namespace phi
