// The other spellings of the flag macros.
#pragma once

#include "phi/core/flag_macros.h"

#define PD_DEFINE_bool PHI_DEFINE_EXPORTED_bool
#define PD_DEFINE_int32 PHI_DEFINE_EXPORTED_int32
#define PD_DEFINE_int64 PHI_DEFINE_EXPORTED_int64
#define PD_DEFINE_uint64 PHI_DEFINE_EXPORTED_uint64
#define PD_DEFINE_double PHI_DEFINE_EXPORTED_double
#define PD_DEFINE_string PHI_DEFINE_EXPORTED_string

#define PD_DECLARE_bool PHI_DECLARE_bool
#define PD_DECLARE_int32 PHI_DECLARE_int32
#define PD_DECLARE_int64 PHI_DECLARE_int64
#define PD_DECLARE_uint64 PHI_DECLARE_uint64
#define PD_DECLARE_double PHI_DECLARE_double
#define PD_DECLARE_string PHI_DECLARE_string

#define COMMON_DECLARE_bool PHI_DECLARE_bool
#define COMMON_DECLARE_int32 PHI_DECLARE_int32
#define COMMON_DECLARE_int64 PHI_DECLARE_int64
#define COMMON_DECLARE_uint64 PHI_DECLARE_uint64
#define COMMON_DECLARE_double PHI_DECLARE_double
#define COMMON_DECLARE_string PHI_DECLARE_string
