#include "phi/core/op.h"

#include <algorithm>

#include "core/registry/registry.h"
#include "phi/core/argument_checks.h"

namespace phi {
namespace {

using detail::Registry;

// Prints the names of `arguments`, if an error message turns out to need them.
template <typename Argument>
struct NamesOf {
  const std::vector<Argument>& arguments;

  friend std::ostream& operator<<(std::ostream& out, const NamesOf& names) {
    const char* separator = "";
    for (const Argument& argument : names.arguments) {
      out << std::exchange(separator, ", ") << argument.name;
    }
    return out;
  }
};

template <typename Argument>
void CheckCount(const OpSchema& op, const char* role, const std::vector<Argument>& arguments,
                size_t given) {
  ArgumentChecks(op.name).That(given <= arguments.size(), "it has %d %s (%s), but was given %d",
                               arguments.size(), role, NamesOf<Argument>{arguments}, given);
}

void BindInputs(const OpSchema& op, ArrayView<OpInput> inputs, KernelContext* call) {
  const ArgumentChecks check(op.name);
  CheckCount(op, "inputs", op.inputs, inputs.size());
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const TensorSchema& input = op.inputs[i];
    const size_t count = i < inputs.size() ? inputs[i].size() : 0;
    const bool is_whole = count > 0 && std::count(inputs[i].begin(), inputs[i].end(), nullptr) == 0;
    check.That(is_whole || (input.is_optional && count == 0), "input %s is missing", input.name);
    check.That(input.is_list || count <= 1, "%s takes one tensor, but was given a list of %d",
               input.name, count);
    if (count > 1) {
      call->EmplaceBackInputs({inputs[i].begin(), inputs[i].end()});
    } else {
      call->EmplaceBackInput(count == 0 ? nullptr : *inputs[i].begin());
    }
  }
}

// Scalar and IntArray exist to be made from plain values, an int64_t is often written as an int,
// and a real number without a suffix or a point. Nothing else is converted.
Attribute AsType(const Attribute& given, AttributeType type) {
  return std::visit(
      [&](const auto& value) -> Attribute {
        using Value = std::decay_t<decltype(value)>;
        if constexpr (std::is_same_v<Value, int>) {
          if (type == AttributeType::INT64) return int64_t{value};
        }
        if constexpr (std::is_same_v<Value, int> || std::is_floating_point_v<Value>) {
          if (type == AttributeType::FLOAT32) return static_cast<float>(value);
          if (type == AttributeType::FLOAT64) return static_cast<double>(value);
        }
        if constexpr (std::is_arithmetic_v<Value>) {
          if (type == AttributeType::SCALAR) return Scalar(value);
        } else if constexpr (std::is_convertible_v<Value, IntArray>) {
          if (type == AttributeType::INT_ARRAY) return IntArray(value);
        }
        return value;
      },
      given);
}

void CheckAttributeNames(const OpSchema& op, ArrayView<OpAttribute> attributes) {
  const ArgumentChecks check(op.name);
  bool after_named = false;
  for (const OpAttribute& given : attributes) {
    check.That(given.name || !after_named, "an attribute given by position follows a named one");
    if (given.name == nullptr) continue;
    after_named = true;
    check.That(std::any_of(op.attributes.begin(), op.attributes.end(),
                           [&](const AttributeSchema& known) { return known.name == given.name; }),
               "no attribute is named \"%s\"; it has %s", given.name,
               NamesOf<AttributeSchema>{op.attributes});
  }
  CheckCount(op, "attributes", op.attributes, attributes.size());
}

void BindAttributes(const OpSchema& op, ArrayView<OpAttribute> attributes, KernelContext* call) {
  const ArgumentChecks check(op.name);
  if (attributes.size() > 0) CheckAttributeNames(op, attributes);
  for (size_t slot = 0; slot < op.attributes.size(); ++slot) {
    const AttributeSchema& attribute = op.attributes[slot];
    const Attribute* value = nullptr;
    for (size_t i = 0; i < attributes.size(); ++i) {
      if (attributes[i].name ? attribute.name != attributes[i].name : i != slot) continue;
      check.That(value == nullptr, "attribute %s was given twice", attribute.name);
      value = &attributes[i].value;
    }
    if (value == nullptr && attribute.default_value) value = &*attribute.default_value;
    PADDLE_ENFORCE_NOT_NULL(
        value, errors::InvalidArgument("%s: attribute %s is missing", op.name, attribute.name));
    if (TypeOfAttribute(*value) == attribute.type) {
      call->BorrowAttr(*value);
      continue;
    }
    call->EmplaceBackAttr(AsType(*value, attribute.type));
    check.That(TypeOfAttribute(call->AttrAt(slot)) == attribute.type,
               "%s must be of type %s, but is of type %s", attribute.name, attribute.type,
               TypeOfAttribute(*value));
  }
}

// Everything but the outputs.
KernelContext Bind(const OpSchema& op, const DeviceContext* ctx, ArrayView<OpInput> inputs,
                   ArrayView<OpAttribute> attributes) {
  KernelContext call(ctx);
  BindInputs(op, inputs, &call);
  BindAttributes(op, attributes, &call);
  return call;
}

// Runs the shape function, on outputs that live as long as the result.
std::vector<DenseTensor> ShapeOutputs(const OpSchema& op, KernelContext* call) {
  std::vector<DenseTensor> outputs(op.outputs.size());
  for (DenseTensor& output : outputs) call->EmplaceBackOutput(&output);
  op.infer_meta(*call);
  return outputs;
}

KernelKey KeyOf(const OpSchema& op, const Place& place, const KernelContext& call) {
  if (op.dtype_input < 0) {
    return KernelKey(place, DataLayout::ALL_LAYOUT, call.AttrAt<DataType>(op.dtype_attribute));
  }
  const DenseTensor& input = call.InputAt(call.InputRangeAt(op.dtype_input).first);
  return KernelKey(place, input.layout(), input.dtype());
}

}  // namespace

std::vector<KernelKey> Op::keys() const { return Registry::Instance().KeysOf(entry_); }

void Op::operator()(const DeviceContext& ctx, ArrayView<OpInput> inputs,
                    ArrayView<OpAttribute> attributes, ArrayView<DenseTensor*> outputs) const {
  const OpSchema& op = *schema_;
  KernelContext call = Bind(op, &ctx, inputs, attributes);
  CheckCount(op, "outputs", op.outputs, outputs.size());
  for (size_t i = 0; i < op.outputs.size(); ++i) {
    DenseTensor* output = i < outputs.size() ? outputs[i] : nullptr;
    ArgumentChecks(op.name).That(output || op.outputs[i].is_optional, "output %s is missing",
                                 op.outputs[i].name);
    call.EmplaceBackOutput(output);
  }

  const KernelKey key = KeyOf(op, ctx.GetPlace(), call);
  const Kernel* kernel = Registry::Instance().Select(entry_, key);
  PADDLE_ENFORCE_NOT_NULL(
      kernel,
      errors::NotFound("%s has no %s kernel for when %s is %s; it has %s", op.name, key.backend(),
                       op.dtype_input < 0 ? op.attributes[op.dtype_attribute].name
                                          : op.inputs[op.dtype_input].name,
                       key.dtype(), JoinWithCommas(keys())));
  // Binding has made all the checks that Kernel::operator() would.
  kernel->functions_.boxed(call);
}

std::vector<DenseTensorMeta> Op::InferMeta(ArrayView<OpInput> inputs,
                                           ArrayView<OpAttribute> attributes) const {
  KernelContext call = Bind(*schema_, nullptr, inputs, attributes);
  std::vector<DenseTensorMeta> metas;
  metas.reserve(schema_->outputs.size());
  for (const DenseTensor& output : ShapeOutputs(*schema_, &call)) metas.push_back(output.meta());
  return metas;
}

size_t Op::WorkspaceBytes(const DeviceContext& ctx, ArrayView<OpInput> inputs,
                          ArrayView<OpAttribute> attributes) const {
  KernelContext call = Bind(*schema_, &ctx, inputs, attributes);
  const std::vector<DenseTensor> outputs = ShapeOutputs(*schema_, &call);
  return schema_->workspace_bytes ? schema_->workspace_bytes(call) : 0;
}

Op FindOp(const std::string& name) {
  const Registry& registry = Registry::Instance();
  const detail::RegistryEntry* entry = registry.Find(name);
  if (entry == nullptr) registry.ThrowUnknownName(name);
  const OpSchema* schema = registry.SchemaOf(entry);
  PADDLE_ENFORCE_NOT_NULL(
      schema, errors::NotFound("%s has no schema; call its kernels through KernelFactory, or give "
                               "it one with PD_REGISTER_OP",
                               name));
  return {entry, schema};
}

std::vector<std::string> ListOps() {
  const Registry& registry = Registry::Instance();
  std::vector<std::string> names;
  for (const std::string& name : registry.Names()) {
    if (registry.SchemaOf(registry.Find(name))) names.push_back(name);
  }
  return names;
}

}  // namespace phi
