#include "settings.h"

#include "files.h"
#include "shallow_json.h"

namespace example {

using nlohmann::json;

Settings::Settings(json object) : object_(std::move(object)) {
  PADDLE_ENFORCE(object_.is_object(), "it must hold a JSON object, not %s", object_.type_name());
}

Settings Settings::Read(const std::filesystem::path& path) try {
  return Settings(ParseShallowJson(Open(path)));
} catch (const json::exception& error) {
  PADDLE_THROW("it is cut short, or is not JSON in UTF-8: %s", error.what());
}

json Settings::Get(const char* key, const json& usual) const {
  return IsWritten(key) && !object_[key].is_null() ? object_[key] : usual;
}

int64_t Settings::Count(const char* key, std::optional<int64_t> usual) const {
  if (usual && !Has(key)) return *usual;
  PADDLE_ENFORCE(IsWritten(key), "it has no %s", key);
  const json& value = object_[key];
  PADDLE_ENFORCE(value.is_number_integer() && value > 0 && value <= INT32_MAX,
                 "%s must be a positive whole number, but is %s", key, value.dump());
  return value;
}

double Settings::Number(const char* key, double least, double most,
                        std::optional<double> usual) const {
  if (usual && !Has(key)) return *usual;
  PADDLE_ENFORCE(IsWritten(key), "it has no %s", key);
  const json& value = object_[key];
  PADDLE_ENFORCE(value.is_number() && value >= least && value <= most,
                 "%s must be a number from %g to %g, but is %s", key, least, most, value.dump());
  return value;
}

bool Settings::Flag(const char* key, bool usual) const {
  const json value = Get(key, usual);
  PADDLE_ENFORCE(value.is_boolean(), "%s must be true or false, but is %s", key, value.dump());
  return value;
}

void Settings::RequireUsual(const char* key, const json& usual) const {
  PADDLE_ENFORCE(Get(key, usual) == usual, "%s is %s, but only %s is supported", key,
                 object_[key].dump(), usual.dump());
}

}  // namespace example
