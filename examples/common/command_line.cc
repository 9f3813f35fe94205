#include "command_line.h"

#include <charconv>

#include "phi/phi.h"

namespace example {

CommandLine::CommandLine(const std::vector<std::string>& words,
                         const std::set<std::string>& switches,
                         const std::set<std::string>& options_with_values) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string& name = *word;
    if (switches.count(name) > 0 || name == "--help" || name == "-h") {
      values_[name].emplace_back();
    } else if (options_with_values.count(name) > 0) {
      PADDLE_ENFORCE(++word != words.end(), "%s needs a value", name);
      values_[name].push_back(*word);
    } else {
      PADDLE_ENFORCE(folder_.empty() && name.rfind('-', 0) != 0, "%s was not expected; see --help",
                     name);
      folder_ = name;
    }
  }
  PADDLE_ENFORCE(AsksForHelp() || !folder_.empty(), "a folder is needed; see --help");
}

std::vector<std::string> CommandLine::Values(const std::string& option) const {
  return Has(option) ? values_.at(option) : std::vector<std::string>();
}

std::string CommandLine::Value(const std::string& option, const std::string& usual) const {
  return Has(option) ? values_.at(option).back() : usual;
}

int64_t CommandLine::Count(const std::string& option, int64_t usual, int64_t most) const {
  if (!Has(option)) return usual;
  const std::string text = Value(option);
  int64_t count = 0;
  const char* end = text.data() + text.size();
  PADDLE_ENFORCE(std::from_chars(text.data(), end, count).ptr == end && count > 0 && count <= most,
                 "%s must be a whole number from 1 to %d, but is %s", option, most, text);
  return count;
}

}  // namespace example
