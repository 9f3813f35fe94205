#include "phi/common/data_type.h"

#include <array>
#include <ostream>
#include <string_view>

#include "phi/common/enforce.h"

namespace phi {
namespace {

struct TypeInfo {
  std::string_view name;
  size_t bytes;
};

constexpr std::array<TypeInfo, static_cast<size_t>(DataType::NUM_DATA_TYPES)> kTypes = {{
    {"undefined", 0}, {"bool", 1},     {"uint8", 1},         {"int8", 1},        {"uint16", 2},
    {"int16", 2},     {"uint32", 4},   {"int32", 4},         {"uint64", 8},      {"int64", 8},
    {"float32", 4},   {"float64", 8},  {"complex64", 8},     {"complex128", 16}, {"pstring", 0},
    {"float16", 2},   {"bfloat16", 2}, {"float8_e4m3fn", 1}, {"float8_e5m2", 1},
}};

const TypeInfo& InfoOf(DataType dtype) {
  const auto index = static_cast<size_t>(dtype);
  return kTypes[index < kTypes.size() ? index : 0];
}

}  // namespace

size_t SizeOf(DataType dtype) { return InfoOf(dtype).bytes; }

std::string DataTypeToString(DataType dtype) { return std::string(InfoOf(dtype).name); }

DataType StringToDataType(const std::string& name) {
  for (size_t i = 0; i < kTypes.size(); ++i) {
    if (kTypes[i].name == name) return static_cast<DataType>(i);
  }
  PADDLE_THROW(errors::InvalidArgument("no dtype is named \"%s\"", name));
}

std::ostream& operator<<(std::ostream& out, DataType dtype) { return out << InfoOf(dtype).name; }

void detail::ThrowNotFloat(DataType dtype) {
  PADDLE_THROW(errors::InvalidArgument(
      "the dtype must be float32, float64, float16 or bfloat16, but is %s", dtype));
}

void detail::ThrowNoCppType(DataType dtype) {
  PADDLE_THROW(errors::Unimplemented("values of dtype %s cannot be read or written", dtype));
}

}  // namespace phi
