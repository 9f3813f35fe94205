#include "kernels/sampling/common/row_checks.h"
#include "phi/core/op_registry.h"
#include "phi/kernels/top_p_sampling_kernel.h"

namespace phi {

void TopPSamplingInferMeta(const MetaTensor& x, const MetaTensor& ps, const MetaTensor& threshold,
                           const MetaTensor& topp_seed, int64_t /*seed*/, int k,
                           const std::string& mode, MetaTensor* out, MetaTensor* ids,
                           MetaTensor* topk_scores, MetaTensor* topk_ids) {
  const ArgumentChecks check("top_p_sampling");
  sampling::CheckRows(check, "x", x);
  const int64_t rows = x.dims()[0];
  const int64_t vocabulary = x.dims()[1];

  sampling::CheckSetting(check, "ps", ps, rows, {x.dtype(), DataType::FLOAT32});
  sampling::CheckSetting(check, "threshold", threshold, rows, {x.dtype(), DataType::FLOAT32});
  sampling::CheckSetting(check, "topp_seed", topp_seed, rows, sampling::kIntegerSetting);

  check.That(k <= sampling::kMaxTopK, "k must be at most %d, but is %d", sampling::kMaxTopK, k);
  check.That(k <= vocabulary, "k must be at most the %d columns of x, but is %d", vocabulary, k);
  check.That(mode == "truncated" || mode == "non-truncated" || mode == "truncate",
             R"(mode must be "truncated" or "non-truncated", but is "%s")", mode);

  check.SetOutputs({{"out", out, x.dtype(), {rows, 1}},
                    {"ids", ids, DataType::INT64, {rows, 1}},
                    {"topk_scores", k > 0 ? topk_scores : nullptr, x.dtype(), {rows, k}},
                    {"topk_ids", k > 0 ? topk_ids : nullptr, DataType::INT64, {rows, k}}});
}

}  // namespace phi

// clang-format off
PD_REGISTER_OP(top_p_sampling)
    .Doc("Draws one token from each row's nucleus: its most likely tokens, up to the first that "
         "brings their total to p. A row with nothing to choose gives id 0, NaN and a data fault.")
    .Input("x", "Probabilities, [B, V] with V < 2^24. Rows may be strided, and are not normalised.")
    .Input("ps", "Each row's p, [B], [B, 1] or a number, in float32 or x's dtype. 0 or less is greedy.").OrNumber(phi::DataType::FLOAT32)
    .Input("threshold", "Each row's lower bound, shaped like ps. Tokens below it are dropped.").OrNumber(phi::DataType::FLOAT32).Optional()
    .Input("topp_seed", "Each row's seed, int64 or int32, shaped like ps. It overrides seed.").Dtype(phi::DataType::INT64).OrNumber(phi::DataType::INT64).Optional()
    .Attr("seed", int64_t{-1}, "-1 draws from the context's generator; any other value is a fixed seed.")
    .Attr("k", 0, "How many of the best tokens to report, up to 1024. It does not limit sampling.")
    .Attr("mode", "truncated", "\"truncated\" counts the last token of the nucleus only up to p; "
                               "\"non-truncated\" counts all of it.")
    .Output("out", "The chosen tokens' values in x, [B, 1].")
    .Output("ids", "The chosen tokens, int64 [B, 1].").Dtype(phi::DataType::INT64)
    .Output("topk_scores", "The k largest values, [B, k], if k > 0.").Optional()
    .Output("topk_ids", "Their tokens, int64 [B, k], if k > 0.").Dtype(phi::DataType::INT64).Optional()
    .InferMeta<phi::TopPSamplingInferMeta>();
// clang-format on
