// The rest of Paddle's checks, and a PADDLE_ENFORCE that works in device code too.
#pragma once

#include <climits>
#include <cstdio>
#include <sstream>
#include <type_traits>

#include "phi/common/enforce.h"

// clang-tidy reads device code in its host pass, where a throw is an error.
#if defined(__CUDA_ARCH__) || (defined(__CUDA__) && defined(__clang_analyzer__))
#define PHI_CHECKS_TRAP
#endif

namespace phi {

// Unlike Paddle's, it is an EnforceNotMet, so one handler serves for both.
struct PHI_API PD_Exception : EnforceNotMet {
  using EnforceNotMet::EnforceNotMet;
};

namespace detail {

template <typename... Parts>
ErrorSummary Streamed(const Parts&... parts) {
  std::ostringstream text;
  ((text << parts), ...);
  return {ErrorCode::LEGACY, text.str()};
}

#ifdef PHI_CHECKS_TRAP
// The device pass also parses host functions, whose messages printf could not take.
template <typename Format, typename... Values>
[[noreturn]] HOSTDEVICE void TrapAt(const char* file, int line, const char* check,
                                    const Format& format, const Values&... values) {
  printf("%s:%d: %s does not hold: ", file, line, check);
  if constexpr (std::is_array_v<Format> && (std::is_scalar_v<std::decay_t<Values>> && ...))
    printf(format, values..., 0);  // with no values, a variable format draws a warning
  printf("\n");
  asm volatile("trap;");
  __builtin_unreachable();
}
#endif

}  // namespace detail
}  // namespace phi

#define PD_THROW(...) \
  throw ::phi::PD_Exception(::phi::detail::Streamed(__VA_ARGS__), __FILE__, __LINE__)

#define PD_CHECK(condition, ...)                                                          \
  do {                                                                                    \
    if (PHI_UNLIKELY(!(condition))) {                                                     \
      throw ::phi::PD_Exception(::phi::detail::Streamed(__VA_ARGS__), __FILE__, __LINE__, \
                                "expected " #condition);                                  \
    }                                                                                     \
  } while (false)

#define PADDLE_ENFORCE_LE_INT_MAX(value, name) \
  PADDLE_ENFORCE_LE(value, INT_MAX, ::phi::errors::InvalidArgument("%s must fit in an int", name))

#ifdef PHI_CHECKS_TRAP
#undef PADDLE_ENFORCE
#define PADDLE_ENFORCE(condition, ...)                                                    \
  do {                                                                                    \
    if (!(condition)) ::phi::detail::TrapAt(__FILE__, __LINE__, #condition, __VA_ARGS__); \
  } while (false)
#endif
