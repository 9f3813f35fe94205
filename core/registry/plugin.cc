#include <dlfcn.h>

#include <map>
#include <mutex>

#include "core/registry/registry.h"

namespace phi {

void LoadPlugin(const std::string& path) {
  // One load at a time, so that new errors are this plug-in's. A plug-in may load another.
  static std::recursive_mutex mutex;
  static auto* const refusals_by_plugin = new std::map<void*, std::string>;
  const std::lock_guard lock(mutex);

  // dlopen takes an empty path to mean the program itself.
  PADDLE_ENFORCE(!path.empty(), errors::InvalidArgument("the plug-in's path is empty"));
  const size_t errors_before = detail::Registry::Instance().errors().size();
  void* plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  PADDLE_ENFORCE_NOT_NULL(plugin, errors::NotFound("cannot load the plug-in: %s", dlerror()));

  // Kept, since a second load registers nothing, and must not look like a success.
  std::string& refusals = (*refusals_by_plugin)[plugin];
  const std::vector<std::string> all_errors = detail::Registry::Instance().errors();
  for (size_t i = errors_before; i < all_errors.size(); ++i) refusals += "\n  " + all_errors[i];
  PADDLE_ENFORCE(refusals.empty(),
                 errors::AlreadyExists("the registry refused part of %s:%s", path, refusals));
}

}  // namespace phi
