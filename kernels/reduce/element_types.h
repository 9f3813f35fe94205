#pragma once

#include <cstdint>

#include "phi/common/data_type.h"

#define PHI_PROD_TYPES PHI_FLOAT_TYPES, int32_t, int64_t
#define PHI_MIN_TYPES PHI_PROD_TYPES
#define PHI_MAX_TYPES PHI_PROD_TYPES, ::phi::float8_e4m3fn, ::phi::float8_e5m2
#define PHI_MEAN_TYPES PHI_PROD_TYPES, bool
#define PHI_SUM_TYPES PHI_MEAN_TYPES, int8_t, uint8_t, int16_t
#define PHI_LOGICAL_TYPES bool, int32_t, int64_t, float, double
#define PHI_ARG_TYPES PHI_PROD_TYPES, uint8_t, int16_t
