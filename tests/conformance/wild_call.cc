#include "tests/conformance/wild_call.h"

#include <algorithm>
#include <cmath>

#include "phi/common/numeric.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

std::string Describe(const phi_value& value) {
  if (value.kind == PHI_VALUE_REAL) return Sprintf("%g", value.as.real);
  if (value.kind == PHI_VALUE_STRING) return value.as.string ? value.as.string : "null";
  if (value.kind == PHI_VALUE_DEFAULT) return "default";
  if (value.kind != PHI_VALUE_LIST) return std::to_string(value.as.integer);
  std::string text;
  for (size_t i = 0; i < value.as.list.count; ++i) text += Describe(value.as.list.items[i]) + ",";
  return "[" + text + "]";
}

}  // namespace

WildCall::WildCall(const OpSchema& schema, const Example& example, uint32_t seed) : random_(seed) {
  for (const DenseTensor& input : example.inputs) {
    std::vector<WildTensor>& list = inputs.emplace_back();
    if (input.meta().valid())
      list.push_back({input.dtype(), vectorize(input.dims()), {}, BytesOf(input)});
  }
  for (const AttributeSchema& attribute : schema.attributes) {
    const Attribute* value = attribute.default_value ? &*attribute.default_value : nullptr;
    for (size_t i = 0; i < example.attributes.size(); ++i) {
      const OpAttribute& given = example.attributes[i];
      if (given.name ? attribute.name == given.name : i == attributes.size()) value = &given.value;
    }
    attributes.push_back(value ? values_.Add(*value) : phi_value{});
  }
}

template <typename Visit>
void WildCall::ForEachInput(Visit visit) {
  for (std::vector<WildTensor>& list : inputs) std::for_each(list.begin(), list.end(), visit);
}

void WildCall::Spoil() {
  if (!attributes.empty() && (inputs.empty() || Pick(3) == 0)) {
    phi_value& attribute = attributes[Pick(attributes.size())];
    attribute = WildValue(attribute);
    return;
  }
  std::vector<WildTensor>& list = inputs[Pick(inputs.size())];
  if (list.empty()) return;
  WildTensor& tensor = list[Pick(list.size())];
  const size_t choice = Pick(12);
  if (choice < 3) {
    SpoilLayout(&tensor);
  } else if (choice < 6) {
    SpoilData(&tensor);
  } else if (choice < 9 && !tensor.shape.empty()) {
    // The call stays consistent, and so gets past the checks to the kernel.
    const int64_t from = tensor.shape[Pick(tensor.shape.size())], to = WildExtent(from);
    ForEachInput([&](WildTensor& t) { std::replace(t.shape.begin(), t.shape.end(), from, to); });
  } else if (choice < 10) {
    const DataType from = tensor.dtype, to = WildDtype();
    ForEachInput([&](WildTensor& t) { t.dtype = t.dtype == from ? to : t.dtype; });
  } else {
    list.resize(OneOf({0, 0, 0, 2, 9}), WildTensor(tensor));
  }
}

void WildCall::MaybeSpoil(WildTensor* output) {
  if (Pick(12) == 0) SpoilLayout(output);
}

DataType WildCall::WildDtype() {
  const auto dtype = static_cast<DataType>(1 + Pick(static_cast<int>(DataType::FLOAT8_E5M2)));
  return dtype == DataType::PSTRING ? DataType::FLOAT32 : dtype;
}

int64_t WildCall::WildExtent(int64_t usual) {
  const int64_t near = std::clamp<int64_t>(usual, 0, 100000);
  return OneOf<int64_t>({0, 0, 1, 1, 2, 7, 64, 129, near - 1, near + 1, 2 * near, -1,
                         int64_t{1} << 31, int64_t{1} << 32, int64_t{1} << 62, INT64_MAX});
}

phi_value WildCall::WildValue(const phi_value& usual) {
  phi_value value{};
  value.kind = Pick(8) > 0 ? usual.kind : static_cast<phi_value_kind>(Pick(PHI_VALUE_LIST + 1));
  if (value.kind == PHI_VALUE_REAL) {
    value.as.real =
        OneOf<double>({NAN, INFINITY, -INFINITY, 0, -1, 0.5, 1, 127, 1e-45, 3e38, -1e300});
  } else if (value.kind == PHI_VALUE_STRING) {
    value.as.string = Pick(2) == 0 ? values_.AddText(DataTypeToString(WildDtype()))
                                   : OneOf<const char*>({nullptr, "", "%s%n", "relu", "pstring"});
  } else if (value.kind == PHI_VALUE_DTYPE) {
    value.as.dtype = {static_cast<uint8_t>(Pick(8)), OneOf<uint8_t>({0, 8, 32}), 1};
  } else if (value.kind == PHI_VALUE_LIST) {
    std::vector<phi_value> items(OneOf({0, 1, 1, 2, 2, 3, 9, 10}), {PHI_VALUE_INT, {}});
    for (phi_value& item : items)
      item = Pick(3) == 0 ? WildValue(item) : values_.Add(static_cast<int>(Pick(3)));
    value.as.list = {lists_.emplace_back(items).data(), items.size()};
  } else if (value.kind == PHI_VALUE_BOOL) {
    value.as.integer = static_cast<int64_t>(Pick(2));
  } else {
    value.as.integer = Pick(2) == 0 ? static_cast<int64_t>(Pick(9)) - 4
                                    : OneOf<int64_t>({INT64_MIN, INT32_MIN, 127, 1025, 65537,
                                                      INT32_MAX, int64_t{1} << 32, INT64_MAX});
  }
  return value;
}

void WildCall::SpoilLayout(WildTensor* tensor) {
  std::vector<int64_t>& shape = tensor->shape;
  tensor->strides.clear();
  const size_t choice = Pick(10);
  if (choice == 0) {
    tensor->dtype = WildDtype();
  } else if (choice == 1) {
    (Pick(2) == 0 ? tensor->is_on_other_device : tensor->is_null) = true;
  } else if (choice == 2) {
    tensor->misalignment = OneOf({1, 2, 4, 8});
  } else if (choice == 3 || shape.empty()) {
    shape.insert(shape.begin() + Pick(shape.size() + 1), OneOf({1, 1, 6, 9}), 1);
  } else if (choice == 4) {
    shape.erase(shape.begin() + Pick(shape.size()));
  } else if (choice < 7) {
    int64_t& extent = shape[Pick(shape.size())];
    extent = WildExtent(extent);
  } else {
    // One axis is odd, and those outside it follow from it.
    tensor->strides.resize(shape.size());
    const size_t odd = Pick(shape.size());
    uint64_t step = 1;
    for (size_t axis = shape.size(); axis-- > 0; step *= shape[axis]) {
      if (axis == odd) step = WildExtent(static_cast<int64_t>(step));
      tensor->strides[axis] = static_cast<int64_t>(step);
    }
  }
}

void WildCall::SpoilData(WildTensor* tensor) {
  if (Pick(3) == 0 || SizeOf(tensor->dtype) > 8 || tensor->dtype == DataType::COMPLEX64) {
    tensor->bytes.resize(1009);
    for (char& byte : tensor->bytes) byte = static_cast<char>(random_());
    return;
  }
  // A few wild values among the good ones, or else nothing but.
  const size_t width = SizeOf(tensor->dtype);
  tensor->bytes.resize(Pick(2) == 0 ? 3 * width : std::max(tensor->bytes.size(), width));
  for (int spot = 0; spot < 4; ++spot) {
    VisitDataType(tensor->dtype, [&](auto zero) {
      using T = decltype(zero);
      const T wild =
          numeric::Convert<T>(OneOf<double>({NAN, INFINITY, -INFINITY, -1, 1, 7, 1001, 0x1p32}));
      tensor->bytes.replace(Pick(tensor->bytes.size() / width) * width, width,
                            reinterpret_cast<const char*>(&wild), width);
    });
  }
}

std::ostream& operator<<(std::ostream& out, const WildTensor& tensor) {
  return out << Sprintf("%s [%s] strides [%s] +%d%s%s", tensor.dtype, JoinWithCommas(tensor.shape),
                        JoinWithCommas(tensor.strides), tensor.misalignment,
                        tensor.is_null ? " null" : "",
                        tensor.is_on_other_device ? " elsewhere" : "");
}

std::ostream& operator<<(std::ostream& out, const WildCall& call) {
  for (const std::vector<WildTensor>& list : call.inputs)
    out << '{' << JoinWithCommas(list) << "} ";
  for (const phi_value& attribute : call.attributes) out << Describe(attribute) << "; ";
  return out;
}

}  // namespace phi::test
