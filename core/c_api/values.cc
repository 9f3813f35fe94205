#include "core/c_api/values.h"

#include <array>
#include <limits>

#include "core/c_api/dlpack.h"
#include "core/c_api/status.h"

namespace phi::c_api {
namespace {

template <typename T>
inline constexpr bool kIsVector = false;
template <typename T>
inline constexpr bool kIsVector<std::vector<T>> = true;

void Expect(bool holds, const char* wanted, const phi_value& value) {
  static constexpr std::array kKinds = {"nothing",  "a bool",  "an integer", "a real number",
                                        "a string", "a dtype", "a list"};
  const auto kind = static_cast<size_t>(value.kind);
  PADDLE_ENFORCE(holds,
                 errors::InvalidArgument("%s is needed, but it is %s", wanted,
                                         kind < kKinds.size() ? kKinds[kind] : "of no known kind"));
}

Place ParsePlace(const std::string& name) {
  if (name == "cpu") return CPUPlace();
  for (int id = 0; id <= INT8_MAX; ++id) {
    if (name == GPUPlace(id).DebugString()) return GPUPlace(id);
  }
  PADDLE_THROW(errors::InvalidArgument(R"("cpu" or "gpu:N" is needed, but it is "%s")", name));
}

template <typename T>
T Convert(const phi_value& value) {
  if constexpr (std::is_same_v<T, bool>) {
    Expect(value.kind == PHI_VALUE_BOOL, "a bool", value);
    return value.as.integer != 0;
  } else if constexpr (std::is_integral_v<T>) {
    Expect(value.kind == PHI_VALUE_INT, "an integer", value);
    PADDLE_ENFORCE(
        static_cast<T>(value.as.integer) == value.as.integer,
        errors::InvalidArgument("%d does not fit in %d bits", value.as.integer, 8 * sizeof(T)));
    return static_cast<T>(value.as.integer);
  } else if constexpr (std::is_floating_point_v<T>) {
    Expect(value.kind == PHI_VALUE_REAL || value.kind == PHI_VALUE_INT, "a number", value);
    return value.kind == PHI_VALUE_REAL ? static_cast<T>(value.as.real)
                                        : static_cast<T>(value.as.integer);
  } else if constexpr (std::is_same_v<T, Scalar>) {
    if (value.kind == PHI_VALUE_BOOL) return Convert<bool>(value);
    if (value.kind == PHI_VALUE_INT) return value.as.integer;
    return Convert<double>(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    Expect(value.kind == PHI_VALUE_STRING, "a string", value);
    return NotNull(value.as.string, "the string");
  } else if constexpr (std::is_same_v<T, DataType>) {
    if (value.kind == PHI_VALUE_DTYPE) return FromDLPack(value.as.dtype);
    Expect(value.kind == PHI_VALUE_STRING, "a dtype", value);
    return StringToDataType(Convert<std::string>(value));
  } else if constexpr (std::is_same_v<T, DataLayout>) {
    return StringToDataLayout(Convert<std::string>(value));
  } else if constexpr (std::is_same_v<T, Place>) {
    return ParsePlace(Convert<std::string>(value));
  } else if constexpr (std::is_same_v<T, IntArray>) {
    return Convert<std::vector<int64_t>>(value);
  } else {
    // One item stands for a list of it, as in axis=1.
    if (value.kind != PHI_VALUE_LIST) return T(1, Convert<typename T::value_type>(value));
    T items;
    items.reserve(value.as.list.count);
    for (size_t i = 0; i < value.as.list.count; ++i) {
      items.push_back(Convert<typename T::value_type>(NotNull(value.as.list.items, "the list")[i]));
    }
    return items;
  }
}

template <size_t... kIndices>
constexpr auto MakeConverters(std::index_sequence<kIndices...> /*indices*/) {
  return std::array{+[](const phi_value& value) {
    return Attribute(std::in_place_index<kIndices>,
                     Convert<std::variant_alternative_t<kIndices, Attribute>>(value));
  }...};
}

}  // namespace

Attribute ToAttribute(const phi_value& value, AttributeType type) {
  static constexpr auto kConverters =
      MakeConverters(std::make_index_sequence<std::variant_size_v<Attribute>>());
  return kConverters.at(static_cast<size_t>(type) - 1)(value);
}

template <typename T>
phi_value ValueStore::ToValue(const T& value) {
  phi_value result{};
  if constexpr (std::is_integral_v<T>) {
    result.kind = std::is_same_v<T, bool> ? PHI_VALUE_BOOL : PHI_VALUE_INT;
    result.as.integer = value;
  } else if constexpr (std::is_floating_point_v<T>) {
    result.kind = PHI_VALUE_REAL;
    result.as.real = value;
  } else if constexpr (std::is_same_v<T, Scalar>) {
    result = VisitDataType(value.dtype(), [&](auto zero) {
      using Zero = decltype(zero);
      using Integer = std::conditional_t<std::is_same_v<Zero, bool>, bool, int64_t>;
      using Held = std::conditional_t<std::is_integral_v<Zero>, Integer, double>;
      return ToValue(value.template to<Held>());
    });
  } else if constexpr (std::is_same_v<T, IntArray>) {
    result = ToValue(value.GetData());
  } else if constexpr (kIsVector<T>) {
    std::vector<phi_value>& items = lists_.emplace_back();
    for (const auto& item : value) items.push_back(ToValue<typename T::value_type>(item));
    result.kind = PHI_VALUE_LIST;
    result.as.list = {items.data(), items.size()};
  } else {
    result.kind = PHI_VALUE_STRING;
    result.as.string = AddText(Sprintf("%s", value));
  }
  return result;
}

phi_value ValueStore::Add(const Attribute& attribute) {
  return std::visit([this](const auto& value) { return this->ToValue(value); }, attribute);
}

}  // namespace phi::c_api
