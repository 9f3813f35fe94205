// It is instantiated in several files, which then compile side by side.
//
// Internal header: its names are not part of the API.
#pragma once

#include "phi/common/for_each_type.h"
#include "phi/funcs/norm/normalize.h"

namespace phi::funcs::norm {

// Launches a kernel compiled for the call's options, if they are among these.
template <Options... kForms, typename T, typename Loader, typename Epilogue>
bool LaunchIfOneOf(const LaunchTarget& target, const NormCall<T, Loader, Epilogue>& call) {
  const Options options = call.options();
  return ((options == kForms &&
           (ForEachRow<T>(target, call.shape, call.template AsOp<kForms>()), true)) ||
          ...);
}

inline constexpr Options kLayerNorm = kSubtractsMean | kNarrowWeight | kNarrowShift;
inline constexpr Options kFusedSum = kResidual | kRoundsSum | kWritesSum;

// The forms that transformers use in 16 bits. They give the same bits as the general kernel, whose
// branches and longer code slow a small call down.
template <typename T>
bool LaunchUsualForm(const LaunchTarget& target, const ResidualNorm<T>& call) {
  return LaunchIfOneOf<kLayerNorm, kLayerNorm | kResidual,
                       kSubtractsMean | kWideWeight | kWideShift | kBias | kFusedSum, kNarrowWeight,
                       kNarrowWeight | kQuantizes, kNarrowWeight | kQuantizes | kFitsScale,
                       kNarrowWeight | kFusedSum>(target, call);
}

template <typename T>
bool LaunchUsualForm(const LaunchTarget& target, const EmbeddingNorm<T>& call) {
  return LaunchIfOneOf<kLayerNorm>(target, call);
}

// Beside the wait for the other ranks, the general kernel's branches are nothing.
template <typename T>
bool LaunchUsualForm(const LaunchTarget& /*target*/, const RankSumNorm<T>& /*call*/) {
  return false;
}

template <typename T, typename Loader, typename Epilogue>
void Normalize(const LaunchTarget& target, const NormCall<T, Loader, Epilogue>& call) {
  if (!call.HasWork()) return;
  if constexpr (sizeof(T) == 2) {
    if (LaunchUsualForm(target, call)) return;
  }
  ForEachRow<T>(target, call.shape, call.AsOp());
}

}  // namespace phi::funcs::norm
