// At global scope, PHI_DEFINE_EXPORTED_<type>(name, default, help) defines the variable FLAGS_name,
// and PHI_DECLARE_<type>(name) declares it in another file.
//
// Internal names: PHI_DECLARE_FLAG, PHI_DEFINE_FLAG.
#pragma once

#include "phi/core/flags.h"

#define PHI_DECLARE_FLAG(Type, name) \
  namespace phi::flags {             \
  extern PHI_API Type FLAGS_##name;  \
  }                                  \
  using ::phi::flags::FLAGS_##name

#define PHI_DEFINE_FLAG(Type, name, default_value, help)               \
  PHI_DECLARE_FLAG(Type, name);                                        \
  Type phi::flags::FLAGS_##name = default_value;                       \
  [[maybe_unused]] static const bool phi_flag_##name##_is_registered = \
      ::phi::flags::RegisterFlag(#name, help, __FILE__, &::phi::flags::FLAGS_##name)

#define PHI_DECLARE_bool(name) PHI_DECLARE_FLAG(bool, name)
#define PHI_DECLARE_int32(name) PHI_DECLARE_FLAG(int32_t, name)
#define PHI_DECLARE_int64(name) PHI_DECLARE_FLAG(int64_t, name)
#define PHI_DECLARE_uint64(name) PHI_DECLARE_FLAG(uint64_t, name)
#define PHI_DECLARE_double(name) PHI_DECLARE_FLAG(double, name)
#define PHI_DECLARE_string(name) PHI_DECLARE_FLAG(std::string, name)

#define PHI_DEFINE_EXPORTED_bool(...) PHI_DEFINE_FLAG(bool, __VA_ARGS__)
#define PHI_DEFINE_EXPORTED_int32(...) PHI_DEFINE_FLAG(int32_t, __VA_ARGS__)
#define PHI_DEFINE_EXPORTED_int64(...) PHI_DEFINE_FLAG(int64_t, __VA_ARGS__)
#define PHI_DEFINE_EXPORTED_uint64(...) PHI_DEFINE_FLAG(uint64_t, __VA_ARGS__)
#define PHI_DEFINE_EXPORTED_double(...) PHI_DEFINE_FLAG(double, __VA_ARGS__)
#define PHI_DEFINE_EXPORTED_string(...) PHI_DEFINE_FLAG(std::string, __VA_ARGS__)
