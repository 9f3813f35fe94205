#include "core/c_api/op.h"

#include <map>
#include <mutex>

#include "core/c_api/status.h"

using phi::c_api::Guarded;
using phi::c_api::NotNull;

namespace {

std::vector<phi_argument> Describe(const std::vector<phi::TensorSchema>& tensors,
                                   phi::c_api::ValueStore* values) {
  std::vector<phi_argument> arguments;
  for (const phi::TensorSchema& tensor : tensors) {
    const uint32_t flags =
        (tensor.is_optional ? PHI_ARGUMENT_OPTIONAL : 0) |
        (tensor.is_list ? PHI_ARGUMENT_LIST : 0) |
        (tensor.may_be_on_host ? PHI_ARGUMENT_MAY_BE_ON_HOST : 0) |
        (tensor.is_in_place ? PHI_ARGUMENT_IN_PLACE : 0) |
        (tensor.number_dtype == phi::DataType::FLOAT32 ? PHI_ARGUMENT_OR_FLOAT32 : 0) |
        (tensor.number_dtype == phi::DataType::INT64 ? PHI_ARGUMENT_OR_INT64 : 0);
    const char* may_alias = values->AddText(phi::JoinWithCommas(tensor.may_alias));
    arguments.push_back({tensor.name.c_str(), tensor.doc.c_str(), "Tensor", may_alias, flags, {}});
  }
  return arguments;
}

const phi_op* HandleFor(const std::string& name) {
  static std::mutex mutex;
  static auto* const handles = new std::map<std::string, phi_op>;  // never destroyed
  const phi::Op op = phi::FindOp(name);
  const std::lock_guard lock(mutex);
  return &handles->try_emplace(op.schema().name, op).first->second;
}

}  // namespace

phi_op::phi_op(const phi::Op& handle) : op(handle) {
  const phi::OpSchema& source = op.schema();
  inputs = Describe(source.inputs, &values);
  outputs = Describe(source.outputs, &values);
  for (const std::string& alias : source.aliases) aliases.push_back(alias.c_str());
  for (const phi::AttributeSchema& attribute : source.attributes) {
    phi_argument& argument =
        attributes.emplace_back(phi_argument{attribute.name.c_str(),
                                             attribute.doc.c_str(),
                                             values.AddText(phi::Sprintf("%s", attribute.type)),
                                             "",
                                             0,
                                             {}});
    if (attribute.default_value) {
      argument.flags = PHI_ARGUMENT_OPTIONAL;
      argument.default_value = values.Add(*attribute.default_value);
    }
  }
  schema = {source.name.c_str(),
            source.doc.c_str(),
            aliases.data(),
            aliases.size(),
            inputs.data(),
            inputs.size(),
            attributes.data(),
            attributes.size(),
            outputs.data(),
            outputs.size(),
            source.workspace_bytes != nullptr};
}

const char* phi_op_name(size_t index) {
  const char* name = nullptr;
  Guarded([&] {
    const std::vector<std::string> names = phi::ListOps();
    if (index < names.size()) name = phi::FindOp(names[index]).schema().name.c_str();
  });
  return name;
}

phi_status phi_op_find(const char* name, const phi_op** op) {
  return Guarded([&] {
    *NotNull(op, "op") = nullptr;
    *op = HandleFor(NotNull(name, "name"));
  });
}

const phi_schema* phi_op_schema(const phi_op* op) { return op ? &op->schema : nullptr; }
