// The three norms that all the ops are made of, compiled once for each backend and dtype.
// row_norm.h has the method.
//
// Internal header: its names are not part of the API.
#pragma once

#include "phi/core/argument_checks.h"
#include "phi/core/launch_target.h"
#include "phi/funcs/norm/embedding_loader.h"
#include "phi/funcs/norm/epilogues.h"
#include "phi/funcs/norm/rank_sum_loader.h"
#include "phi/funcs/norm/residual_loader.h"
#include "phi/funcs/norm/row_norm.h"
#include "phi/funcs/row_engine.h"

namespace phi::funcs::norm {

enum class Kind : uint8_t { kLayer, kRms };

inline constexpr DataType kNormDataTypes[] = {DataType::FLOAT32, DataType::FLOAT16,
                                              DataType::BFLOAT16};

inline void CheckEpsilon(const ArgumentChecks& check, float epsilon) {
  check.That(std::isfinite(epsilon) && epsilon >= 0,
             "epsilon must be finite and not negative, but is %g", epsilon);
}

template <typename T, typename Loader, typename Epilogue>
struct NormCall {
  bool HasWork() const { return shape.width > 0 || epilogue.WritesStatistics(); }

  Options options() const {
    return When(kind == Kind::kLayer, kSubtractsMean) | loader.options() | epilogue.options();
  }

  template <Options kKnown = kRuntimeOptions>
  RowNorm<T, Loader, Epilogue, kKnown> AsOp() const {
    return {loader, epilogue, {shape.width, epsilon}, options()};
  }

  Kind kind;
  RowShape shape;
  float epsilon;
  Loader loader;
  Epilogue epilogue;
};

template <typename T>
using ResidualNorm = NormCall<T, ResidualLoader<T>, FusedEpilogue<T>>;
template <typename T>
using RankSumNorm = NormCall<T, RankSumLoader<T>, FusedEpilogue<T>>;
template <typename T>
using EmbeddingNorm = NormCall<T, EmbeddingLoader<T>, PlainEpilogue<T>>;

template <typename T, typename Loader, typename Epilogue>
void Normalize(const CPUContext& ctx, const NormCall<T, Loader, Epilogue>& call);
template <typename T, typename Loader, typename Epilogue>
void Normalize(const LaunchTarget& target, const NormCall<T, Loader, Epilogue>& call);

}  // namespace phi::funcs::norm

#define PHI_NORM_TYPES float, ::phi::float16, ::phi::bfloat16
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are names of types.
#define PHI_INSTANTIATE_NORM(Target, Call, T) \
  template void phi::funcs::norm::Normalize(const phi::Target&, const phi::funcs::norm::Call<T>&);
