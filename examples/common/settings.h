#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace example {

// A JSON object, such as config.json. A key that is absent or null has its `usual` value, and is an
// error if there is none. Errors name the key.
class Settings {
 public:
  explicit Settings(nlohmann::json object);
  static Settings Read(const std::filesystem::path& path);

  bool Has(const char* key) const { return !Get(key).is_null(); }
  bool IsWritten(const char* key) const { return object_.contains(key); }  // even as null
  nlohmann::json Get(const char* key, const nlohmann::json& usual = nullptr) const;

  int64_t Count(const char* key, std::optional<int64_t> usual = {}) const;
  double Number(const char* key, double least, double most, std::optional<double> usual = {}) const;
  bool Flag(const char* key, bool usual) const;
  void RequireUsual(const char* key, const nlohmann::json& usual) const;

 private:
  nlohmann::json object_;
};

}  // namespace example
