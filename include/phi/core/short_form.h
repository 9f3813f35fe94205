// Registers an op whose kernel has two forms; see Kernel::SetShortForm.
//
//   PHI_REGISTER_WITH_SHORT_FORM(clip, phi::ClipWithOptionsKernel, phi::ClipKernel, float);
//
// Internal header: its names are not part of the API.
#pragma once

#include "phi/core/kernel_registry.h"

namespace phi::detail {

template <auto kFull, auto kShort>
void AddBothForms(const KernelFamily& family, DataType dtype) {
  const KernelKey key(family.backend, family.layout, dtype);
  Kernel kernel = KernelAdapter<kFull>::Make(family.name, key);
  kernel.SetShortForm(KernelAdapter<kShort>::Make(family.name, key));
  RegisterKernel(std::move(kernel), family.body);
}

}  // namespace phi::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of templates and types.
#define PHI_FULL_FORM(full, shorter) full
#define PHI_SHORT_FORM(full, shorter) shorter
#define PHI_ADD_BOTH_FORMS(forms, Context, T)                   \
  ::phi::detail::AddBothForms<&PHI_FULL_FORM forms<T, Context>, \
                              &PHI_SHORT_FORM forms<T, Context>>(family, ::phi::kDataTypeOf<T>);
// NOLINTEND(bugprone-macro-parentheses)

#define PHI_REGISTER_BOTH_FORMS(name, backend, full, shorter, ...)                         \
  PHI_FOR_EACH_TYPE(PHI_INSTANTIATE_KERNEL, full, ::phi::backend##Context, __VA_ARGS__)    \
  PHI_FOR_EACH_TYPE(PHI_INSTANTIATE_KERNEL, shorter, ::phi::backend##Context, __VA_ARGS__) \
  PHI_REGISTER_FAMILY(name, backend, ALL_LAYOUT,                                           \
                      PHI_FOR_EACH_TYPE(PHI_ADD_BOTH_FORMS, (full, shorter),               \
                                        ::phi::backend##Context, __VA_ARGS__)) {}

#ifdef __CUDACC__
#define PHI_REGISTER_WITH_SHORT_FORM(name, ...)   \
  PHI_REGISTER_BOTH_FORMS(name, GPU, __VA_ARGS__) \
  PHI_REGISTER_BOTH_FORMS(name, CPU, __VA_ARGS__) static_assert(true)
#else
#define PHI_REGISTER_WITH_SHORT_FORM(name, ...) \
  PHI_REGISTER_BOTH_FORMS(name, CPU, __VA_ARGS__) static_assert(true)
#endif
