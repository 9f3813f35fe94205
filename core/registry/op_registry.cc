#include "phi/core/op_registry.h"

#include <set>

#include "core/registry/registry.h"

namespace phi {
namespace {

template <typename Arguments>
int IndexOf(const Arguments& arguments, const std::string& name) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].name == name) return static_cast<int>(i);
  }
  return -1;
}

void CheckNames(const OpSchema& schema) {
  std::set<std::string> seen;
  const auto see = [&](const auto& arguments) {
    for (const auto& argument : arguments) {
      PADDLE_ENFORCE(
          seen.insert(argument.name).second,
          errors::InvalidArgument("%s: two arguments are named %s", schema.name, argument.name));
    }
  };
  see(schema.inputs);
  see(schema.attributes);
  see(schema.outputs);
  for (const TensorSchema& output : schema.outputs) {
    for (const std::string& input : output.may_alias) {
      PADDLE_ENFORCE(IndexOf(schema.inputs, input) >= 0,
                     errors::InvalidArgument("%s: %s may alias %s, but that is not an input",
                                             schema.name, output.name, input));
    }
    PADDLE_ENFORCE(!output.is_list, errors::Unimplemented("%s: output %s cannot be a list",
                                                          schema.name, output.name));
  }
}

void ResolveDtypeSource(const std::string& name, OpSchema* schema) {
  const int input = name.empty() && !schema->inputs.empty() ? 0 : IndexOf(schema->inputs, name);
  const int attribute = IndexOf(schema->attributes, name);
  const bool is_required_input = input >= 0 && !schema->inputs[input].is_optional;
  const bool is_dtype =
      attribute >= 0 && schema->attributes[attribute].type == AttributeType::DATA_TYPE;
  PADDLE_ENFORCE(is_required_input || is_dtype,
                 errors::InvalidArgument("%s: DtypeFrom must name a required input or a DataType "
                                         "attribute, but names \"%s\"",
                                         schema->name, name));
  schema->dtype_input = input;
  schema->dtype_attribute = attribute;
}

}  // namespace

OpSchemaBuilder& OpSchemaBuilder::Doc(const char* text) {
  schema_.doc = text;
  return *this;
}

OpSchemaBuilder& OpSchemaBuilder::Alias(const char* name) {
  schema_.aliases.emplace_back(name);
  return *this;
}

OpSchemaBuilder& OpSchemaBuilder::Input(const char* name, const char* doc) {
  schema_.inputs.push_back({name, doc});
  return *this;
}

OpSchemaBuilder& OpSchemaBuilder::Output(const char* name, const char* doc) {
  schema_.outputs.push_back({name, doc});
  return *this;
}

TensorSchema& OpSchemaBuilder::LastTensor() {
  if (!schema_.outputs.empty()) return schema_.outputs.back();
  if (!schema_.inputs.empty() && schema_.attributes.empty()) return schema_.inputs.back();
  stray_qualifiers_.name = "stray";
  return stray_qualifiers_;
}

OpSchemaBuilder& OpSchemaBuilder::Optional() {
  LastTensor().is_optional = true;
  return *this;
}

OpSchemaBuilder& OpSchemaBuilder::List() {
  LastTensor().is_list = true;
  return *this;
}

OpSchemaBuilder& OpSchemaBuilder::MayBeOnHost() {
  LastTensor().may_be_on_host = true;
  return *this;
}

OpSchemaBuilder& OpSchemaBuilder::OrNumber(DataType dtype) {
  LastTensor().number_dtype = dtype;
  return *this;
}

OpSchemaBuilder& OpSchemaBuilder::MayAlias(const char* input) {
  LastTensor().may_alias.emplace_back(input);
  return *this;
}

OpSchemaBuilder& OpSchemaBuilder::InPlaceOf(const char* input) {
  LastTensor().is_in_place = true;
  return MayAlias(input);
}

OpSchemaBuilder& OpSchemaBuilder::Dtype(DataType dtype) {
  LastTensor().dtype = dtype;
  return *this;
}

OpSchemaBuilder& OpSchemaBuilder::WideDtype() {
  LastTensor().has_wide_dtype = true;
  return *this;
}

OpSchemaBuilder& OpSchemaBuilder::Attr(const char* name, Attribute default_value, const char* doc) {
  const AttributeType type = TypeOfAttribute(default_value);
  schema_.attributes.push_back({name, doc, type, std::move(default_value)});
  return *this;
}

OpSchemaBuilder& OpSchemaBuilder::DtypeFrom(const char* name) {
  dtype_source_ = name;
  return *this;
}

OpSchemaBuilder& OpSchemaBuilder::Workspace(size_t (*bytes)(const KernelContext& call)) {
  schema_.workspace_bytes = bytes;
  return *this;
}

void OpSchemaBuilder::Complete() {
  PADDLE_ENFORCE(
      stray_qualifiers_.name.empty(),
      errors::InvalidArgument("%s: Optional, List, MayBeOnHost, MayAlias and Dtype must follow "
                              "an input or an output",
                              schema_.name));
  CheckNames(schema_);
  ResolveDtypeSource(dtype_source_, &schema_);
  PADDLE_ENFORCE_NOT_NULL(schema_.infer_meta,
                          errors::InvalidArgument("%s has no shape function", schema_.name));
  detail::CheckMatchesSchema(schema_, shape_function_args_, "its shape function");
}

OpSchemaBuilder::operator bool() noexcept {
  try {
    Complete();
    detail::Registry::Instance().Add(std::move(schema_));
    return true;
  } catch (const std::exception& error) {
    detail::Registry::Instance().KeepError(error);
    return false;
  }
}

}  // namespace phi
