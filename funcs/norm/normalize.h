// The two norms that all the ops are made of, compiled once for each backend and dtype.
#pragma once

#include "phi/core/launch_target.h"
#include "phi/funcs/norm/embedding_loader.h"
#include "phi/funcs/norm/epilogues.h"
#include "phi/funcs/norm/residual_loader.h"

namespace phi::norm {

enum class Kind : uint8_t { kLayer, kRms };

template <typename T, typename Source, typename Sink>
struct NormCall {
  bool HasWork() const { return shape.width > 0 || sink.WritesStatistics(); }

  Features features() const {
    return When(kind == Kind::kLayer, kSubtractsMean) | source.features() | sink.features();
  }

  template <Features kKnown = funcs::kUnknownFeatures>
  funcs::RowNorm<numeric::Wide<T>, Source, Sink, kKnown> AsOp() const {
    return {source, sink, shape.width, epsilon, features()};
  }

  Kind kind;
  funcs::RowShape shape;
  float epsilon;
  Source source;
  Sink sink;
};

template <typename T>
using AddedNorm = NormCall<T, AddedRows<T>, FullSink<T>>;
template <typename T>
using EmbeddedNorm = NormCall<T, EmbeddedRows<T>, PlainSink<T>>;

template <typename T, typename Source, typename Sink>
void Normalize(const CPUContext& ctx, const NormCall<T, Source, Sink>& call);
template <typename T, typename Source, typename Sink>
void Normalize(const LaunchTarget& target, const NormCall<T, Source, Sink>& call);

}  // namespace phi::norm

#define PHI_NORM_TYPES float, ::phi::float16, ::phi::bfloat16
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are names of types.
#define PHI_INSTANTIATE_NORM(Target, Call, T) \
  template void phi::norm::Normalize(const phi::Target&, const phi::norm::Call<T>&);
