// Internal names: AttributeTypeOf, TypeOfAttribute.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "phi/core/int_array.h"
#include "phi/core/scalar.h"

namespace phi {

// An argument that is not a tensor. The alternatives are in the order of AttributeType.
using Attribute = std::variant<bool, int, int64_t, float, double, std::string, std::vector<bool>,
                               std::vector<int>, std::vector<int64_t>, std::vector<float>,
                               std::vector<double>, std::vector<std::string>, Scalar,
                               std::vector<Scalar>, IntArray, DataType, DataLayout, Place>;

enum class AttributeType : uint8_t {
  UNDEFINED,
  BOOL,
  INT32,
  INT64,
  FLOAT32,
  FLOAT64,
  STRING,
  BOOLS,
  INT32S,
  INT64S,
  FLOAT32S,
  FLOAT64S,
  STRINGS,
  SCALAR,
  SCALARS,
  INT_ARRAY,
  DATA_TYPE,
  DATA_LAYOUT,
  PLACE,
};

inline AttributeType TypeOfAttribute(const Attribute& attribute) {
  return static_cast<AttributeType>(attribute.index() + 1);
}

// UNDEFINED if T is no attribute type.
template <typename T, size_t kIndex = 0>
constexpr AttributeType AttributeTypeOf() {
  if constexpr (kIndex == std::variant_size_v<Attribute>) {
    return AttributeType::UNDEFINED;
  } else if constexpr (std::is_same_v<T, std::variant_alternative_t<kIndex, Attribute>>) {
    return static_cast<AttributeType>(kIndex + 1);
  } else {
    return AttributeTypeOf<T, kIndex + 1>();
  }
}

// Prints the C++ type, as in "int64_t" or "vector<float>".
PHI_API std::ostream& operator<<(std::ostream& out, AttributeType type);

}  // namespace phi
