#include "phi/core/flags.h"

#include <strings.h>

#include <charconv>
#include <cstdlib>
#include <map>
#include <mutex>

#include "core/host/host_runtime.h"
#include "phi/common/enforce.h"
#include "phi/core/logging.h"

namespace phi::flags {
namespace {

struct FlagTable {
  std::mutex mutex;
  std::map<std::string, FlagPointer> by_name;
};

FlagTable& Flags() {
  static auto* const table = new FlagTable;  // never destroyed: usable during exit
  return *table;
}

bool Parse(const std::string& text, std::string* value) {
  *value = text;
  return true;
}

bool Parse(const std::string& text, bool* value) {
  const bool is_true = text == "1" || strcasecmp(text.c_str(), "true") == 0;
  if (!is_true && text != "0" && strcasecmp(text.c_str(), "false") != 0) return false;
  *value = is_true;
  return true;
}

template <typename Number>
bool Parse(const std::string& text, Number* value) {
  Number parsed{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, parsed);
  if (error != std::errc() || stop != end) return false;
  *value = parsed;
  return true;
}

void Assign(const std::string& name, const std::string& text, FlagPointer value) {
  PADDLE_ENFORCE(
      std::visit([&](auto* typed) { return Parse(text, typed); }, value),
      errors::InvalidArgument(
          "FLAGS_%s takes %s, but was given \"%s\"", name,
          std::holds_alternative<bool*>(value) ? "true, false, 1 or 0" : "a number in its range",
          text));
}

}  // namespace

void SetFlagValue(const std::string& name, const std::string& text) {
  const std::lock_guard lock(Flags().mutex);
  const auto flag = Flags().by_name.find(name);
  PADDLE_ENFORCE(flag != Flags().by_name.end(), errors::NotFound("no flag is named \"%s\"", name));
  Assign(name, text, flag->second);
}

bool RegisterFlag(const char* name, const char* help, const char* file,
                  FlagPointer value) noexcept {
  try {
    const std::lock_guard lock(Flags().mutex);
    PADDLE_ENFORCE(Flags().by_name.emplace(name, value).second,
                   errors::AlreadyExists("%s defines FLAGS_%s a second time", file, name));
    detail::OfferFlagToHost(name, help, file, value);
    if (const char* text = getenv(Sprintf("FLAGS_%s", name).c_str())) Assign(name, text, value);
    return true;
  } catch (const std::exception& error) {
    logging::Write(logging::Severity::kWARNING, __FILE__, __LINE__, error.what());
    return false;
  }
}

}  // namespace phi::flags
