#include "phi/funcs/norm/normalize_gpu.cuh"

PHI_FOR_EACH_TYPE(PHI_INSTANTIATE_NORM, LaunchTarget, RankSumNorm, PHI_NORM_TYPES)
