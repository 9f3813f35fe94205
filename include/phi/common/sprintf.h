// Internal names: JoinWithCommas.
#pragma once

#include <initializer_list>
#include <ostream>
#include <string>
#include <string_view>
#include <type_traits>

#include "phi/common/macros.h"

namespace phi {
namespace detail {

template <typename T, typename = void>
inline constexpr bool kIsPrintable = false;
template <typename T>
inline constexpr bool kIsPrintable<
    T, std::void_t<decltype(std::declval<std::ostream&>() << std::declval<const T&>())>> = true;

// A reference to a value of any type, with the means to print it.
class Printable {
 public:
  template <typename T>
  explicit Printable(const T& value) : value_(static_cast<const void*>(&value)), print_(Print<T>) {}

  void PrintTo(std::ostream& out) const { print_(out, value_); }

 private:
  template <typename T>
  static void Print(std::ostream& out, const void* pointer) {
    [[maybe_unused]] const T& value = *static_cast<const T*>(pointer);
    if constexpr (std::is_same_v<T, signed char> || std::is_same_v<T, unsigned char>) {
      out << +value;
    } else if constexpr (kIsPrintable<T>) {
      out << value;
    } else if constexpr (std::is_enum_v<T>) {
      out << +static_cast<std::underlying_type_t<T>>(value);
    } else {
      out << "(unprintable)";
    }
  }

  const void* value_;
  void (*print_)(std::ostream&, const void*);
};

PHI_API std::string FormatPrintables(std::string_view format,
                                     std::initializer_list<Printable> values);

}  // namespace detail

// printf's syntax, but type-safe: any conversion takes any value and prints it with <<. Values
// that have no conversion are appended, so a slip in an error message loses nothing.
template <typename... Values>
std::string Sprintf(std::string_view format, const Values&... values) {
  return detail::FormatPrintables(format, {detail::Printable(values)...});
}

// The items of `range`, printed with << and separated by commas.
template <typename Range>
std::string JoinWithCommas(const Range& range) {
  std::string text;
  for (const auto& item : range) text += Sprintf(text.empty() ? "%s" : ", %s", item);
  return text;
}

}  // namespace phi
