#include "python/native/plans.h"

#include <cstring>
#include <string>
#include <unordered_map>

namespace phi::python {
namespace {

constexpr size_t kMostPlans = 4096;

// All that a plan may depend on, as bytes.
class Key {
 public:
  template <typename T>
  void Add(const T& value) {
    AddBytes(&value, sizeof(T));
  }

  void Add(const DLTensor& tensor) {
    Add(tensor.dtype);
    Add(tensor.ndim);
    Add(tensor.strides != nullptr);
    AddBytes(tensor.shape, tensor.ndim * sizeof(int64_t));
    if (tensor.strides != nullptr) AddBytes(tensor.strides, tensor.ndim * sizeof(int64_t));
  }

  void Add(const phi_value& value) {
    Add(value.kind);
    if (value.kind == PHI_VALUE_STRING)
      return AddBytes(value.as.string, std::strlen(value.as.string) + 1);
    if (value.kind != PHI_VALUE_LIST) return Add(value.as.integer);  // or a real's bits
    Add(value.as.list.count);
    for (size_t i = 0; i < value.as.list.count; ++i) Add(value.as.list.items[i]);
  }

  std::string bytes;

 private:
  void AddBytes(const void* data, size_t count) {
    if (count > 0) bytes.append(static_cast<const char*>(data), count);
  }
};

}  // namespace

Plan PlanOf(const BoundOp& bound, phi_context* context, const phi_arguments& arguments) {
  static auto* const plans = new std::unordered_map<std::string, Plan>;  // never destroyed
  Key key;
  key.bytes.reserve(512);
  key.Add(reinterpret_cast<uintptr_t>(bound.op));
  key.Add(reinterpret_cast<uintptr_t>(context));
  bool depends_on_data = false;
  for (size_t i = 0; i < arguments.input_count; ++i) {
    const auto& [tensors, count] = arguments.inputs[i];
    depends_on_data |=
        count > 0 && (bound.schema->inputs[i].flags & PHI_ARGUMENT_MAY_BE_ON_HOST) != 0;
    key.Add(count);
    for (size_t j = 0; j < count; ++j) key.Add(tensors[j].dl);
  }
  for (size_t i = 0; i < arguments.attribute_count; ++i) key.Add(arguments.attributes[i]);
  if (const auto known = plans->find(key.bytes); known != plans->end()) return known->second;

  Plan plan{std::vector<phi_shape>(bound.schema->output_count)};
  bound.Check(bound.infer_shapes(bound.op, &arguments, plan.shapes.data(), plan.shapes.size()));
  if (bound.schema->uses_workspace != 0)
    bound.Check(bound.workspace_bytes(bound.op, context, &arguments, &plan.workspace_bytes));
  if (plans->size() >= kMostPlans) plans->clear();
  if (!depends_on_data) plans->emplace(key.bytes, plan);
  return plan;
}

}  // namespace phi::python
