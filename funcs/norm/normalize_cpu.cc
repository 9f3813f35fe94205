#include "phi/common/for_each_type.h"
#include "phi/funcs/norm/normalize.h"

template <typename T, typename Source, typename Sink>
void phi::norm::Normalize(const CPUContext& ctx, const NormCall<T, Source, Sink>& call) {
  if (call.HasWork()) funcs::ForEachRow<T>(ctx, call.shape, call.AsOp());
}

PHI_FOR_EACH_TYPE(PHI_INSTANTIATE_NORM, CPUContext, AddedNorm, PHI_FLOAT_TYPES)
PHI_FOR_EACH_TYPE(PHI_INSTANTIATE_NORM, CPUContext, EmbeddedNorm, PHI_NORM_TYPES)
