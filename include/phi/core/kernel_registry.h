// At global scope:
//
//   PD_REGISTER_KERNEL(scale, GPU, ALL_LAYOUT, phi::ScaleKernel, float, phi::float16) {
//     kernel->OutputAt(0).SetDataType(kernel_key.dtype());  // runs once per key; often empty
//   }
//
// instantiates ScaleKernel<T, GPUContext> for each type, and registers it as the library loads.
//
// Internal names: PHI_ADD_KERNEL, PHI_INSTANTIATE, PHI_INSTANTIATE_KERNEL, PHI_REGISTER_FAMILY,
// PHI_REGISTER_ON_GPU.
#pragma once

#include "phi/common/for_each_type.h"
#include "phi/core/call_adapter.h"
#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"
#include "phi/core/kernel_factory.h"

namespace phi {

using KPSContext = GPUContext;
using GPUDNNContext = GPUContext;

namespace detail {

using RegistrationBody = void (*)(const KernelKey& kernel_key, Kernel* kernel);

PHI_API void RegisterKernel(Kernel kernel, RegistrationBody body) noexcept;

template <auto kFunction, typename Type = decltype(kFunction)>
struct KernelAdapter {
  static_assert(sizeof(Type) == 0,
                "A kernel returns void, and its first parameter is const Context&");
};

template <auto kFunction, typename Context, typename... Declared>
struct KernelAdapter<kFunction, void (*)(const Context&, Declared...)> {
  using Parameters = Signature<Declared...>;
  static_assert(Parameters::IsInOrder(),
                "A kernel takes its inputs, then its attributes, then its outputs");

  static void Boxed(const KernelContext& call) {
    Parameters::Call(kFunction, call, call.GetDeviceContext<Context>());
  }

  static void Direct(const DeviceContext& ctx, Declared... arguments) {
    kFunction(DowncastContext<Context>(ctx), std::forward<Declared>(arguments)...);
  }

  static Kernel Make(const char* name, const KernelKey& key) {
    const Kernel::Functions functions{Boxed, reinterpret_cast<void (*)()>(Direct),
                                      &typeid(&Direct)};
    return {name, key, functions, Parameters::Describe(key)};
  }
};

// What the kernels of one PD_REGISTER_KERNEL have in common.
struct KernelFamily {
  template <auto kFunction>
  void Add(DataType dtype) const {
    const KernelKey key(backend == Backend::KPS ? Backend::GPU : backend, layout, dtype);
    RegisterKernel(KernelAdapter<kFunction>::Make(name, key), body);
  }

  const char* name;
  Backend backend;
  DataLayout layout;
  RegistrationBody body;
};

}  // namespace detail
}  // namespace phi

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of templates and types.
#ifdef PHI_IS_BEING_BUILT
#define PHI_INSTANTIATE(...) template decltype(__VA_ARGS__) __VA_ARGS__;
#else
// A ported kernel may have the C++ name of one of libphi's, to which the loader would then bind it.
// A protected symbol binds in its own module. A kernel with no linkage needs none, and would warn.
#define PHI_INSTANTIATE(...)                                                                 \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wattributes\"") template \
      __attribute__((visibility("protected"))) decltype(__VA_ARGS__) __VA_ARGS__;            \
  _Pragma("GCC diagnostic pop")
#endif
#define PHI_INSTANTIATE_KERNEL(function, Context, T) PHI_INSTANTIATE(function<T, Context>)
#define PHI_ADD_KERNEL(function, Context, T) \
  family.Add<&function<T, Context>>(::phi::kDataTypeOf<T>);
// NOLINTEND(bugprone-macro-parentheses)

// The last arguments are statements that call family.Add. It ends in the head of the registration's
// body.
#define PHI_REGISTER_FAMILY(name, backend, layout, ...)                                            \
  static void phi_body_##name##_##backend##_##layout(const ::phi::KernelKey&, ::phi::Kernel*);     \
  extern PHI_API const bool PhiKernel_##name##_##backend##_##layout;                               \
  const bool PhiKernel_##name##_##backend##_##layout = []() noexcept {                             \
    const ::phi::detail::KernelFamily family{#name, ::phi::Backend::backend,                       \
                                             ::phi::DataLayout::layout,                            \
                                             phi_body_##name##_##backend##_##layout};              \
    __VA_ARGS__                                                                                    \
    return true;                                                                                   \
  }();                                                                                             \
  void phi_body_##name##_##backend##_##layout([[maybe_unused]] const ::phi::KernelKey& kernel_key, \
                                              [[maybe_unused]] ::phi::Kernel* kernel)

#define PD_REGISTER_KERNEL(name, backend, layout, function, ...)                            \
  PHI_FOR_EACH_TYPE(PHI_INSTANTIATE_KERNEL, function, ::phi::backend##Context, __VA_ARGS__) \
  PHI_REGISTER_FAMILY(                                                                      \
      name, backend, layout,                                                                \
      PHI_FOR_EACH_TYPE(PHI_ADD_KERNEL, function, ::phi::backend##Context, __VA_ARGS__))

// The same for ALL_LAYOUT on the CPU and, under nvcc, the GPU, for a kernel that has one source.
#ifdef __CUDACC__
#define PHI_REGISTER_ON_GPU(name, function, ...)                     \
  PD_REGISTER_KERNEL(name, GPU, ALL_LAYOUT, function, __VA_ARGS__) { \
    phi_body_##name##_CPU_ALL_LAYOUT(kernel_key, kernel);            \
  }
#else
#define PHI_REGISTER_ON_GPU(name, function, ...)
#endif
#define PHI_REGISTER_ON_EACH_BACKEND(name, function, ...)                                \
  static void phi_body_##name##_CPU_ALL_LAYOUT(const ::phi::KernelKey&, ::phi::Kernel*); \
  PHI_REGISTER_ON_GPU(name, function, __VA_ARGS__)                                       \
  PD_REGISTER_KERNEL(name, CPU, ALL_LAYOUT, function, __VA_ARGS__)
