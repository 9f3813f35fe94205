#include "phi/common/sprintf.h"

#include <charconv>
#include <iomanip>
#include <sstream>

namespace phi::detail {
namespace {

// Removes from the front of `text`, and returns, its run of characters that are in `set`.
std::string_view TakeRun(std::string_view* text, std::string_view set) {
  const std::string_view run = text->substr(0, text->find_first_not_of(set));
  text->remove_prefix(run.size());
  return run;
}

int TakeNumber(std::string_view* text) {
  const std::string_view digits = TakeRun(text, "0123456789");
  int number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

// Consumes one conversion, from after its '%', and returns `value` printed by it.
std::string Convert(std::string_view* format, const Printable& value) {
  std::ostringstream text;
  text << std::boolalpha;
  const std::string_view flags = TakeRun(format, "-+ #0");
  const int width = TakeNumber(format);
  if (!TakeRun(format, ".").empty()) text.precision(TakeNumber(format));
  TakeRun(format, "hlLjzt");
  if (!format->empty()) {
    if (format->front() == 'f') text << std::fixed;
    if (format->front() == 'e') text << std::scientific;
    if (format->front() == 'x') text << std::hex;
    format->remove_prefix(1);
  }
  value.PrintTo(text);

  std::ostringstream padded;
  if (flags.find('-') != std::string_view::npos) {
    padded << std::left;
  } else if (flags.find('0') != std::string_view::npos) {
    padded.fill('0');
  }
  padded << std::setw(width) << text.str();
  return padded.str();
}

}  // namespace

std::string FormatPrintables(std::string_view format, std::initializer_list<Printable> values) {
  std::string text;
  const Printable* next = values.begin();
  while (!format.empty()) {
    const bool is_escape = format.substr(0, 2) == "%%";
    const char first = format.front();
    format.remove_prefix(is_escape ? 2 : 1);
    if (first == '%' && !is_escape && next != values.end()) {
      text += Convert(&format, *next++);
    } else {
      text += first;
    }
  }
  for (; next != values.end(); ++next) text += " " + Convert(&format, *next);
  return text;
}

}  // namespace phi::detail
