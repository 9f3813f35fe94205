#pragma once

#include <map>
#include <string>
#include <vector>

#include "phi/core/kernel.h"

namespace phi {

using KernelKeyMap = std::map<KernelKey, Kernel>;
using KernelNameMap = std::map<std::string, KernelKeyMap>;

struct KernelResult {
  const Kernel& kernel;
  // If set, the caller must switch to a CPU context and move the tensors.
  bool has_fallback_cpu;
  bool is_stride_kernel;
};

// Finds kernels by name and key. Every lookup tries the exact key and then ALL_LAYOUT; the dtype
// never falls back. Thread-safe, and the references it returns stay valid for good.
class PHI_API KernelFactory {
 public:
  static KernelFactory& Instance();

  // An invalid kernel on a miss.
  const Kernel& SelectKernel(const std::string& name, const KernelKey& key) const;
  bool HasKernel(const std::string& name, const KernelKey& key) const;
  // It tries STRIDED first if asked to, and the CPU last if FLAGS_enable_api_kernel_fallback is
  // set. A miss throws NotFound, and lists the keys that do exist.
  KernelResult SelectKernelOrThrowError(const std::string& name, const KernelKey& key,
                                        bool use_strided_kernel = false) const;

  // Empty for an unknown name.
  KernelKeyMap SelectKernelMap(const std::string& name) const;
  const KernelArgsDef& GetFirstKernelArgsDef(const std::string& name) const;
  // What is registered now. Later registrations do not change the map that was returned.
  const KernelNameMap& kernels() const;

  // Registration never throws, since that would abort the loading of a library. What it refused
  // is listed here; of two entries with one key, the first stays.
  std::vector<std::string> RegistrationErrors() const;

 private:
  KernelFactory() = default;
};

// Loads a shared library for the ops and kernels that it registers, and keeps it loaded. If some
// were refused it throws and lists them; the others stay registered.
PHI_API void LoadPlugin(const std::string& path);

}  // namespace phi

// At global scope. Makes it a link error if that kernel is missing, and keeps its object file in a
// static link.
#define PD_DECLARE_KERNEL(name, backend, layout)                                   \
  extern PHI_API const bool PhiKernel_##name##_##backend##_##layout;               \
  [[gnu::used]] static const bool* const phi_needs_##name##_##backend##_##layout = \
      &PhiKernel_##name##_##backend##_##layout
