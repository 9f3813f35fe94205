#include "phi/core/kernel_factory.h"

#include "core/registry/registry.h"
#include "phi/core/flag_macros.h"
#include "phi/core/logging.h"

PHI_DEFINE_EXPORTED_bool(
    enable_api_kernel_fallback, false,
    "Whether SelectKernelOrThrowError may return a CPU kernel for a missing one.");

namespace phi {

using detail::Registry;

KernelFactory& KernelFactory::Instance() {
  static KernelFactory factory;
  return factory;
}

const Kernel& KernelFactory::SelectKernel(const std::string& name, const KernelKey& key) const {
  static const auto* const invalid = new Kernel;
  const Registry& registry = Registry::Instance();
  const Kernel* kernel = registry.Select(registry.Find(name), key);
  return kernel ? *kernel : *invalid;
}

bool KernelFactory::HasKernel(const std::string& name, const KernelKey& key) const {
  return SelectKernel(name, key).IsValid();
}

KernelResult KernelFactory::SelectKernelOrThrowError(const std::string& name, const KernelKey& key,
                                                     bool use_strided_kernel) const {
  const Registry& registry = Registry::Instance();
  const detail::RegistryEntry* entry = registry.Find(name);
  if (entry == nullptr) registry.ThrowUnknownName(name);
  const auto select = [&](Backend backend, DataLayout layout) {
    return registry.Select(entry, {backend, layout, key.dtype()});
  };

  if (use_strided_kernel) {
    const Kernel* strided = select(key.backend(), DataLayout::STRIDED);
    if (strided && strided->key().layout() == DataLayout::STRIDED) return {*strided, false, true};
  }
  const Kernel* kernel = select(key.backend(), key.layout());
  if (!kernel && key.backend() == Backend::GPUDNN) kernel = select(Backend::GPU, key.layout());
  if (kernel) return {*kernel, false, false};

  if (FLAGS_enable_api_kernel_fallback) kernel = select(Backend::CPU, key.layout());
  PADDLE_ENFORCE_NOT_NULL(kernel, errors::NotFound("%s has no kernel for %s; it has %s", name, key,
                                                   JoinWithCommas(registry.KeysOf(entry))));
  LOG(WARNING) << name << " has no kernel for " << key << ", and falls back to the CPU";
  return {*kernel, true, false};
}

KernelKeyMap KernelFactory::SelectKernelMap(const std::string& name) const {
  const KernelNameMap& all = kernels();
  const auto found = all.find(name);
  return found == all.end() ? KernelKeyMap() : found->second;
}

const KernelArgsDef& KernelFactory::GetFirstKernelArgsDef(const std::string& name) const {
  const KernelNameMap& all = kernels();
  const auto found = all.find(name);
  if (found == all.end()) Registry::Instance().ThrowUnknownName(name);
  return found->second.begin()->second.args_def();
}

const KernelNameMap& KernelFactory::kernels() const { return Registry::Instance().Snapshot(); }

std::vector<std::string> KernelFactory::RegistrationErrors() const {
  return Registry::Instance().errors();
}

}  // namespace phi
