// Host-side checks. Each takes an error from phi::errors, or a bare format and its values, and
// builds it only on failure. Operands are evaluated once.
//
// Internal names: PHI_ENFORCE_COMPARISON.
#pragma once

#include <functional>
#include <type_traits>

#include "phi/common/errors.h"

namespace phi::detail {

// Integers compare by value, so -1 is less than 1U.
template <typename Comparison, typename A, typename B>
constexpr bool Holds(const A& a, const B& b) {
  if constexpr (std::is_integral_v<A> && std::is_integral_v<B>) {
    return Comparison()(static_cast<__int128_t>(a), static_cast<__int128_t>(b));
  } else {
    return Comparison()(a, b);
  }
}

}  // namespace phi::detail

#define PADDLE_THROW(...) \
  throw ::phi::EnforceNotMet(::phi::ErrorSummary(__VA_ARGS__), __FILE__, __LINE__)

#define PHI_ENFORCE_COMPARISON(a, b, Comparison, symbol, ...)                                   \
  do {                                                                                          \
    const auto& phi_left = (a);                                                                 \
    const auto& phi_right = (b);                                                                \
    if (PHI_UNLIKELY(!::phi::detail::Holds<std::Comparison<>>(phi_left, phi_right))) {          \
      throw ::phi::EnforceNotMet(::phi::ErrorSummary(__VA_ARGS__), __FILE__, __LINE__,          \
                                 ::phi::Sprintf("expected %s " symbol " %s, but got %s and %s", \
                                                #a, #b, phi_left, phi_right));                  \
    }                                                                                           \
  } while (false)

#define PADDLE_ENFORCE_EQ(a, b, ...) PHI_ENFORCE_COMPARISON(a, b, equal_to, "==", __VA_ARGS__)
#define PADDLE_ENFORCE_NE(a, b, ...) PHI_ENFORCE_COMPARISON(a, b, not_equal_to, "!=", __VA_ARGS__)
#define PADDLE_ENFORCE_GT(a, b, ...) PHI_ENFORCE_COMPARISON(a, b, greater, ">", __VA_ARGS__)
#define PADDLE_ENFORCE_GE(a, b, ...) PHI_ENFORCE_COMPARISON(a, b, greater_equal, ">=", __VA_ARGS__)
#define PADDLE_ENFORCE_LT(a, b, ...) PHI_ENFORCE_COMPARISON(a, b, less, "<", __VA_ARGS__)
#define PADDLE_ENFORCE_LE(a, b, ...) PHI_ENFORCE_COMPARISON(a, b, less_equal, "<=", __VA_ARGS__)

#define PADDLE_ENFORCE(condition, ...)                         \
  do {                                                         \
    if (PHI_UNLIKELY(!(condition))) PADDLE_THROW(__VA_ARGS__); \
  } while (false)

#define PADDLE_ENFORCE_NOT_NULL(pointer, ...) PADDLE_ENFORCE((pointer) != nullptr, __VA_ARGS__)
