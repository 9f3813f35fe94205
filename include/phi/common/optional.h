#pragma once

#include <optional>
#include <utility>

#include "phi/common/enforce.h"

namespace phi {

inline constexpr std::nullopt_t none = std::nullopt;

// Paddle's optional: it holds a copy, and converts to bool implicitly.
template <typename T>
class PHI_API optional {
 public:
  optional() = default;
  optional(std::nullopt_t /*none*/) {}
  optional(const T& value) : value_(value) {}
  optional(T&& value) : value_(std::move(value)) {}

  bool is_initialized() const { return value_.has_value(); }
  operator bool() const { return is_initialized(); }

  const T* get_ptr() const { return value_ ? &*value_ : nullptr; }
  T* get_ptr() { return value_ ? &*value_ : nullptr; }
  const T& get() const { return Checked(get_ptr()); }
  T& get() { return Checked(get_ptr()); }
  T get_value_or(const T& fallback) const { return value_.value_or(fallback); }

  const T& operator*() const { return get(); }
  T& operator*() { return get(); }
  const T* operator->() const { return &get(); }
  T* operator->() { return &get(); }

 private:
  template <typename Value>
  static Value& Checked(Value* value) {
    PADDLE_ENFORCE_NOT_NULL(value, errors::PreconditionNotMet("an empty optional was read"));
    return *value;
  }

  std::optional<T> value_;
};

template <typename T>
optional<T> make_optional(const T& value) {
  return value;
}

}  // namespace phi
