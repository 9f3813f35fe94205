// Between the ABI's few kinds of value and the registry's many attribute types.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "phi/c_api.h"
#include "phi/core/attribute.h"

namespace phi::c_api {

// Throws if the kind does not suit the type, or a number does not fit.
Attribute ToAttribute(const phi_value& value, AttributeType type);

// Makes values, and owns the strings and lists that they point to.
class ValueStore {
 public:
  phi_value Add(const Attribute& attribute);
  const char* AddText(std::string text) { return strings_.emplace_back(std::move(text)).c_str(); }

 private:
  template <typename T>
  phi_value ToValue(const T& value);

  std::list<std::string> strings_;
  std::list<std::vector<phi_value>> lists_;
};

}  // namespace phi::c_api
