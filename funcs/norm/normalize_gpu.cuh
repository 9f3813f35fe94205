// It is instantiated in several files, which then compile side by side.
#pragma once

#include "phi/common/for_each_type.h"
#include "phi/funcs/norm/normalize.h"
#include "phi/funcs/row_engine.cuh"

namespace phi::norm {

// Launches a kernel compiled for the call's features, if they are among these.
template <Features... kForms, typename T, typename Source, typename Sink>
bool LaunchIfOneOf(const LaunchTarget& target, const NormCall<T, Source, Sink>& call) {
  const Features features = call.features();
  return ((features == kForms &&
           (funcs::ForEachRow<T>(target, call.shape, call.template AsOp<kForms>()), true)) ||
          ...);
}

inline constexpr Features kLayerNorm = kSubtractsMean | kNarrowWeight | kNarrowShift;
inline constexpr Features kFusedSum = kResidual | kRoundsSum | kWritesSum;

// The forms that transformers use in 16 bits. They give the same bits as the general kernel, whose
// branches and longer code slow a small call down.
template <typename T>
bool LaunchUsualForm(const LaunchTarget& target, const AddedNorm<T>& call) {
  return LaunchIfOneOf<kLayerNorm, kLayerNorm | kResidual,
                       kSubtractsMean | kWideWeight | kWideShift | kBias | kFusedSum, kNarrowWeight,
                       kNarrowWeight | kQuantizes, kNarrowWeight | kQuantizes | kFitsScale,
                       kNarrowWeight | kFusedSum>(target, call);
}

template <typename T>
bool LaunchUsualForm(const LaunchTarget& target, const EmbeddedNorm<T>& call) {
  return LaunchIfOneOf<kLayerNorm>(target, call);
}

template <typename T, typename Source, typename Sink>
void Normalize(const LaunchTarget& target, const NormCall<T, Source, Sink>& call) {
  if (!call.HasWork()) return;
  if constexpr (sizeof(T) == 2) {
    if (LaunchUsualForm(target, call)) return;
  }
  funcs::ForEachRow<T>(target, call.shape, call.AsOp());
}

}  // namespace phi::norm
