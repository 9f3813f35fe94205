// The other forms of PD_REGISTER_KERNEL.
#pragma once

#include "phi/core/kernel_registry.h"

namespace phi::detail {

template <auto kFunction>
void AddForAllDtypes(const KernelFamily& family) {
  for (int number = 1; number < static_cast<int>(DataType::NUM_DATA_TYPES); ++number) {
    const auto dtype = static_cast<DataType>(number);
    if (dtype != DataType::UINT16 && dtype != DataType::UINT32 && dtype != DataType::UINT64 &&
        dtype != DataType::PSTRING)
      family.Add<kFunction>(dtype);
  }
}

}  // namespace phi::detail

#define PD_REGISTER_BUILTIN_KERNEL PD_REGISTER_KERNEL

// NOLINTBEGIN(bugprone-macro-parentheses): `function` is the name of a template.
// `function` has no T, and names its context, as in AssignKernel<phi::GPUContext>.
#define PD_REGISTER_KERNEL_FOR_ALL_DTYPE(name, backend, layout, function) \
  PHI_INSTANTIATE(function)                                               \
  PHI_REGISTER_FAMILY(name, backend, layout, ::phi::detail::AddForAllDtypes<&function>(family);)

// The same on the CPU and, under nvcc, the GPU. `function` leaves its context out.
#ifdef __CUDACC__
#define PHI_REGISTER_ALL_DTYPES_ON_GPU(name, layout, function)                       \
  PD_REGISTER_KERNEL_FOR_ALL_DTYPE(name, GPU, layout, function<::phi::GPUContext>) { \
    phi_body_##name##_CPU_##layout(kernel_key, kernel);                              \
  }
#else
#define PHI_REGISTER_ALL_DTYPES_ON_GPU(name, layout, function)
#endif
#define PD_REGISTER_KERNEL_FOR_ALL_BACKEND_DTYPE(name, layout, function)               \
  static void phi_body_##name##_CPU_##layout(const ::phi::KernelKey&, ::phi::Kernel*); \
  PHI_REGISTER_ALL_DTYPES_ON_GPU(name, layout, function)                               \
  PD_REGISTER_KERNEL_FOR_ALL_DTYPE(name, CPU, layout, function<::phi::CPUContext>)
// NOLINTEND(bugprone-macro-parentheses)
