// Internal names: PHI_FOR_EACH_ERROR.
#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "phi/common/macros.h"
#include "phi/common/sprintf.h"

namespace phi {

// Calls X(function in phi::errors, enumerator) for each kind of error, in the order of its code.
#define PHI_FOR_EACH_ERROR(X)                 \
  X(InvalidArgument, INVALID_ARGUMENT)        \
  X(NotFound, NOT_FOUND)                      \
  X(OutOfRange, OUT_OF_RANGE)                 \
  X(AlreadyExists, ALREADY_EXISTS)            \
  X(ResourceExhausted, RESOURCE_EXHAUSTED)    \
  X(PreconditionNotMet, PRECONDITION_NOT_MET) \
  X(PermissionDenied, PERMISSION_DENIED)      \
  X(ExecutionTimeout, EXECUTION_TIMEOUT)      \
  X(Unimplemented, UNIMPLEMENTED)             \
  X(Unavailable, UNAVAILABLE)                 \
  X(Fatal, FATAL)                             \
  X(External, EXTERNAL)

#define PHI_ERROR_ENUMERATOR(Name, CODE) CODE,
// LEGACY is the code of a message that names no kind.
enum class ErrorCode : uint8_t { LEGACY, PHI_FOR_EACH_ERROR(PHI_ERROR_ENUMERATOR) };
#undef PHI_ERROR_ENUMERATOR

class PHI_API ErrorSummary {
 public:
  ErrorSummary(ErrorCode code, std::string message) : code_(code), message_(std::move(message)) {}

  template <typename... Values>
  explicit ErrorSummary(std::string_view format, const Values&... values)
      : ErrorSummary(ErrorCode::LEGACY, Sprintf(format, values...)) {}

  ErrorCode code() const { return code_; }
  const std::string& error_message() const { return message_; }
  // The kind and the message, as in "NotFound: no op is named topp".
  std::string to_string() const;

 private:
  ErrorCode code_;
  std::string message_;
};

namespace errors {
#define PHI_ERROR_FUNCTION(Name, CODE)                                      \
  template <typename... Values>                                             \
  [[gnu::cold, gnu::noinline]] ErrorSummary Name(std::string_view format,   \
                                                 const Values&... values) { \
    return {ErrorCode::CODE, Sprintf(format, values...)};                   \
  }
PHI_FOR_EACH_ERROR(PHI_ERROR_FUNCTION)
#undef PHI_ERROR_FUNCTION
}  // namespace errors

namespace enforce {

// What libphi throws. what() holds the kind, the message, the failed check and its location.
class PHI_API EnforceNotMet : public std::exception {
 public:
  EnforceNotMet(ErrorSummary summary, const char* file, int line, const std::string& check = "");

  const char* what() const noexcept override { return what_.c_str(); }
  ErrorCode code() const { return summary_.code(); }
  // The message alone, for showing to an end user.
  const std::string& message() const { return summary_.error_message(); }

 private:
  ErrorSummary summary_;
  std::string what_;
};

}  // namespace enforce

using enforce::EnforceNotMet;

}  // namespace phi
