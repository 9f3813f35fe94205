// Internal names: PHI_FOR_EACH_DATA_TYPE, PHI_MAP_DATA_TYPE, kFloatDataTypes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>

#include "phi/common/macros.h"
#include "phi/common/narrow_float.h"

namespace phi {

// Numbered as in Paddle.
enum class DataType : uint8_t {
  UNDEFINED = 0,
  BOOL = 1,
  UINT8 = 2,
  INT8 = 3,
  UINT16 = 4,
  INT16 = 5,
  UINT32 = 6,
  INT32 = 7,
  UINT64 = 8,
  INT64 = 9,
  FLOAT32 = 10,
  FLOAT64 = 11,
  COMPLEX64 = 12,
  COMPLEX128 = 13,
  PSTRING = 14,
  FLOAT16 = 15,
  BFLOAT16 = 16,
  FLOAT8_E4M3FN = 17,
  FLOAT8_E5M2 = 18,
  NUM_DATA_TYPES = 19,
  ALL_DTYPE = UNDEFINED,
};

// Calls X(C++ type, enumerator) for each dtype that has a C++ type.
#define PHI_FOR_EACH_DATA_TYPE(X)        \
  X(bool, BOOL)                          \
  X(uint8_t, UINT8)                      \
  X(int8_t, INT8)                        \
  X(uint16_t, UINT16)                    \
  X(int16_t, INT16)                      \
  X(uint32_t, UINT32)                    \
  X(int32_t, INT32)                      \
  X(uint64_t, UINT64)                    \
  X(int64_t, INT64)                      \
  X(float, FLOAT32)                      \
  X(double, FLOAT64)                     \
  X(::phi::float16, FLOAT16)             \
  X(::phi::bfloat16, BFLOAT16)           \
  X(::phi::float8_e4m3fn, FLOAT8_E4M3FN) \
  X(::phi::float8_e5m2, FLOAT8_E5M2)

template <typename T>
struct CppTypeToDataType;
template <DataType kType>
struct DataTypeToCppType;

#define PHI_MAP_DATA_TYPE(CppType, name)                        \
  template <>                                                   \
  struct CppTypeToDataType<CppType> {                           \
    static constexpr DataType Type() { return DataType::name; } \
  };                                                            \
  template <>                                                   \
  struct DataTypeToCppType<DataType::name> {                    \
    using type = CppType;                                       \
  };
PHI_FOR_EACH_DATA_TYPE(PHI_MAP_DATA_TYPE)

template <typename T>
inline constexpr DataType kDataTypeOf = CppTypeToDataType<T>::Type();

// The four types that kernels do real arithmetic in, for a registration and for a check.
#define PHI_FLOAT_TYPES float, double, ::phi::float16, ::phi::bfloat16
inline constexpr DataType kFloatDataTypes[] = {DataType::FLOAT32, DataType::FLOAT64,
                                               DataType::FLOAT16, DataType::BFLOAT16};

// Bytes per element; 0 for UNDEFINED.
PHI_API size_t SizeOf(DataType dtype);
// Lower case, as in "float32".
PHI_API std::string DataTypeToString(DataType dtype);
PHI_API DataType StringToDataType(const std::string& name);
PHI_API std::ostream& operator<<(std::ostream& out, DataType dtype);

namespace detail {
[[noreturn]] PHI_API void ThrowNoCppType(DataType dtype);
[[noreturn]] PHI_API void ThrowNotFloat(DataType dtype);
}  // namespace detail

// Returns visitor(T{}), where T is the C++ type of `dtype`.
template <typename Visitor>
auto VisitDataType(DataType dtype, Visitor&& visitor) {
#define PHI_VISIT_DATA_TYPE(CppType, name) \
  if (dtype == DataType::name) return visitor(DataTypeToCppType<DataType::name>::type{});
  PHI_FOR_EACH_DATA_TYPE(PHI_VISIT_DATA_TYPE)
#undef PHI_VISIT_DATA_TYPE
  detail::ThrowNoCppType(dtype);
}

// The same for PHI_FLOAT_TYPES alone.
template <typename Visitor>
auto VisitFloatType(DataType dtype, Visitor&& visitor) {
  if (dtype == DataType::FLOAT32) return visitor(float{});
  if (dtype == DataType::FLOAT64) return visitor(double{});
  if (dtype == DataType::FLOAT16) return visitor(float16{});
  if (dtype == DataType::BFLOAT16) return visitor(bfloat16{});
  detail::ThrowNotFloat(dtype);
}

}  // namespace phi
