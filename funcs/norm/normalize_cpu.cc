#include "phi/common/for_each_type.h"
#include "phi/funcs/norm/normalize.h"

template <typename T, typename Loader, typename Epilogue>
void phi::funcs::norm::Normalize(const CPUContext& ctx, const NormCall<T, Loader, Epilogue>& call) {
  if (call.HasWork()) ForEachRow<T>(ctx, call.shape, call.AsOp());
}

PHI_FOR_EACH_TYPE(PHI_INSTANTIATE_NORM, CPUContext, ResidualNorm, PHI_FLOAT_TYPES)
PHI_FOR_EACH_TYPE(PHI_INSTANTIATE_NORM, CPUContext, EmbeddingNorm, PHI_NORM_TYPES)
PHI_FOR_EACH_TYPE(PHI_INSTANTIATE_NORM, CPUContext, RankSumNorm, PHI_NORM_TYPES)
