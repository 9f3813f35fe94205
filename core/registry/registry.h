// The store behind KernelFactory and FindOp. Nothing is ever removed from it, so pointers into it
// stay valid.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "phi/core/kernel_factory.h"
#include "phi/core/op_schema.h"

namespace phi::detail {

struct RegistryEntry {
  std::string name;
  std::optional<OpSchema> schema;
  KernelKeyMap kernels;
};

class Registry {
 public:
  static Registry& Instance();

  // These throw what they refuse.
  void Add(Kernel kernel);
  void Add(OpSchema schema);
  void KeepError(const std::exception& error);
  std::vector<std::string> errors() const;

  // Null on a miss. A name may be an alias.
  const RegistryEntry* Find(const std::string& name) const;
  const OpSchema* SchemaOf(const RegistryEntry* entry) const;
  const Kernel* Select(const RegistryEntry* entry, KernelKey key) const;

  std::vector<KernelKey> KeysOf(const RegistryEntry* entry) const;
  std::vector<std::string> Names() const;
  const KernelNameMap& Snapshot();

  [[noreturn]] void ThrowUnknownName(const std::string& name) const;

 private:
  RegistryEntry& EntryFor(const std::string& name);

  mutable std::shared_mutex mutex_;
  std::list<RegistryEntry> entries_;
  std::map<std::string, RegistryEntry*> by_name_;
  std::vector<std::string> errors_;
  std::list<KernelNameMap> snapshots_;
  bool snapshot_is_current_ = false;
};

// Throws unless `args`, the parameters of `function`, are the arguments that `schema` lists.
void CheckMatchesSchema(const OpSchema& schema, const KernelArgsDef& args,
                        const std::string& function);

}  // namespace phi::detail
