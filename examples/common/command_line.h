#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace example {

// A model's folder and some options. --help and -h are always known.
class CommandLine {
 public:
  CommandLine(const std::vector<std::string>& words, const std::set<std::string>& switches,
              const std::set<std::string>& options_with_values);

  const std::string& folder() const { return folder_; }
  bool Has(const std::string& option) const { return values_.count(option) > 0; }
  bool AsksForHelp() const { return Has("--help") || Has("-h"); }
  // Each value that was given, and the last one.
  std::vector<std::string> Values(const std::string& option) const;
  std::string Value(const std::string& option, const std::string& usual = "") const;
  int64_t Count(const std::string& option, int64_t usual, int64_t most) const;

 private:
  std::string folder_;
  std::map<std::string, std::vector<std::string>> values_;
};

}  // namespace example
