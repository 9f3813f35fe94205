#include "phi/core/attribute.h"

#include <array>
#include <ostream>

namespace phi {

std::ostream& operator<<(std::ostream& out, AttributeType type) {
  static constexpr std::array kNames = {"undefined",
                                        "bool",
                                        "int",
                                        "int64_t",
                                        "float",
                                        "double",
                                        "string",
                                        "vector<bool>",
                                        "vector<int>",
                                        "vector<int64_t>",
                                        "vector<float>",
                                        "vector<double>",
                                        "vector<string>",
                                        "Scalar",
                                        "vector<Scalar>",
                                        "IntArray",
                                        "DataType",
                                        "DataLayout",
                                        "Place"};
  static_assert(kNames.size() == std::variant_size_v<Attribute> + 1);
  const auto index = static_cast<size_t>(type);
  return out << kNames[index < kNames.size() ? index : 0];
}

}  // namespace phi
