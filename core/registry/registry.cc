#include "core/registry/registry.h"

#include <mutex>

#include "phi/core/kernel_registry.h"

namespace phi::detail {
namespace {

// As in "(tensor, tensor list; int, string; tensor)".
template <typename Tensors, typename Attributes, typename TypeOf>
std::string Outline(const Tensors& inputs, const Attributes& attributes, const Tensors& outputs,
                    TypeOf type_of) {
  const auto kinds = [](const Tensors& tensors) {
    std::vector<const char*> names;
    names.reserve(tensors.size());
    for (const auto& tensor : tensors) names.push_back(tensor.is_list ? "tensor list" : "tensor");
    return JoinWithCommas(names);
  };
  std::vector<AttributeType> types;
  types.reserve(attributes.size());
  for (const auto& attribute : attributes) types.push_back(attribute.*type_of);
  return Sprintf("(%s; %s; %s)", kinds(inputs), JoinWithCommas(types), kinds(outputs));
}

void CheckKernelMatchesSchema(const OpSchema& schema, const Kernel& kernel) {
  CheckMatchesSchema(schema, kernel.args_def(), Sprintf("its kernel for %s", kernel.key()));
  for (size_t i = 0; i < schema.inputs.size(); ++i) {
    PADDLE_ENFORCE(!schema.inputs[i].is_optional || kernel.InputAt(i).is_optional,
                   errors::InvalidArgument("%s: %s is optional, but its kernel for %s requires it",
                                           schema.name, schema.inputs[i].name, kernel.key()));
  }
}

void DescribeSlot(const TensorSchema& tensor, const KernelKey& key, TensorArgDef* slot) {
  if (tensor.dtype) slot->dtype = *tensor.dtype;
  if (tensor.has_wide_dtype && key.dtype() != DataType::FLOAT64) slot->dtype = DataType::FLOAT32;
  if (tensor.may_be_on_host && slot->backend == key.backend()) slot->backend = Backend::ALL_BACKEND;
}

// What the schema leaves unsaid stays as the registration's body set it.
void DescribeSlots(const OpSchema& schema, Kernel* kernel) {
  for (size_t i = 0; i < schema.inputs.size(); ++i)
    DescribeSlot(schema.inputs[i], kernel->key(), &kernel->InputAt(i));
  for (size_t i = 0; i < schema.outputs.size(); ++i)
    DescribeSlot(schema.outputs[i], kernel->key(), &kernel->OutputAt(i));
}

}  // namespace

void CheckMatchesSchema(const OpSchema& schema, const KernelArgsDef& args,
                        const std::string& function) {
  const std::string listed =
      Outline(schema.inputs, schema.attributes, schema.outputs, &AttributeSchema::type);
  const std::string taken = Outline(args.input_defs(), args.attribute_defs(), args.output_defs(),
                                    &AttributeArgDef::type_index);
  PADDLE_ENFORCE(listed == taken,
                 errors::InvalidArgument("%s: its schema lists %s, but %s takes %s", schema.name,
                                         listed, function, taken));
}

Registry& Registry::Instance() {
  static auto* const registry = new Registry;  // never destroyed: usable during exit
  return *registry;
}

RegistryEntry& Registry::EntryFor(const std::string& name) {
  RegistryEntry*& entry = by_name_[name];
  if (entry == nullptr) entry = &entries_.emplace_back(RegistryEntry{name, std::nullopt, {}});
  return *entry;
}

void Registry::Add(Kernel kernel) {
  const std::unique_lock lock(mutex_);
  RegistryEntry& entry = EntryFor(kernel.name());
  const KernelKey key = kernel.key();
  PADDLE_ENFORCE(entry.kernels.count(key) == 0,
                 errors::AlreadyExists("%s already has a kernel for %s", kernel.name(), key));
  if (entry.schema) {
    CheckKernelMatchesSchema(*entry.schema, kernel);
    DescribeSlots(*entry.schema, &kernel);
  }
  entry.kernels.emplace(key, std::move(kernel));
  snapshot_is_current_ = false;
}

void Registry::Add(OpSchema schema) {
  const std::unique_lock lock(mutex_);
  for (const std::string& alias : schema.aliases) {
    PADDLE_ENFORCE(by_name_.count(alias) == 0,
                   errors::AlreadyExists("%s: its alias %s is already taken", schema.name, alias));
  }
  RegistryEntry& entry = EntryFor(schema.name);
  PADDLE_ENFORCE(!entry.schema, errors::AlreadyExists("%s already has a schema", schema.name));
  for (const auto& [key, kernel] : entry.kernels) CheckKernelMatchesSchema(schema, kernel);
  for (auto& [key, kernel] : entry.kernels) DescribeSlots(schema, &kernel);
  for (const std::string& alias : schema.aliases) by_name_[alias] = &entry;
  entry.schema = std::move(schema);
  snapshot_is_current_ = false;
}

void Registry::KeepError(const std::exception& error) {
  const auto* ours = dynamic_cast<const EnforceNotMet*>(&error);
  const std::unique_lock lock(mutex_);
  errors_.push_back(ours ? ours->message() : error.what());
}

std::vector<std::string> Registry::errors() const {
  const std::shared_lock lock(mutex_);
  return errors_;
}

const RegistryEntry* Registry::Find(const std::string& name) const {
  const std::shared_lock lock(mutex_);
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

const OpSchema* Registry::SchemaOf(const RegistryEntry* entry) const {
  const std::shared_lock lock(mutex_);
  return entry && entry->schema ? &*entry->schema : nullptr;
}

const Kernel* Registry::Select(const RegistryEntry* entry, KernelKey key) const {
  if (entry == nullptr) return nullptr;
  const std::shared_lock lock(mutex_);
  auto found = entry->kernels.find(key);
  if (found == entry->kernels.end()) {
    key.set_layout(DataLayout::ALL_LAYOUT);
    found = entry->kernels.find(key);
  }
  return found == entry->kernels.end() ? nullptr : &found->second;
}

std::vector<KernelKey> Registry::KeysOf(const RegistryEntry* entry) const {
  std::vector<KernelKey> keys;
  if (entry == nullptr) return keys;
  const std::shared_lock lock(mutex_);
  for (const auto& [key, kernel] : entry->kernels) keys.push_back(key);
  return keys;
}

std::vector<std::string> Registry::Names() const {
  const std::shared_lock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, entry] : by_name_) {
    if (name == entry->name) names.push_back(name);
  }
  return names;
}

const KernelNameMap& Registry::Snapshot() {
  const std::unique_lock lock(mutex_);
  if (!snapshot_is_current_) {
    KernelNameMap& snapshot = snapshots_.emplace_back();
    for (const auto& [name, entry] : by_name_) {
      if (!entry->kernels.empty()) snapshot[name] = entry->kernels;
    }
    snapshot_is_current_ = true;
  }
  return snapshots_.back();
}

void Registry::ThrowUnknownName(const std::string& name) const {
  PADDLE_THROW(
      errors::NotFound("no op is named \"%s\"; the ops are %s", name, JoinWithCommas(Names())));
}

void RegisterKernel(Kernel kernel, RegistrationBody body) noexcept {
  try {
    try {
      body(kernel.key(), &kernel);
    } catch (const std::exception& error) {
      PADDLE_THROW(errors::InvalidArgument("%s: the registration body for %s threw: %s",
                                           kernel.name(), kernel.key(), error.what()));
    }
    Registry::Instance().Add(std::move(kernel));
  } catch (const std::exception& error) {
    Registry::Instance().KeepError(error);
  }
}

}  // namespace phi::detail
