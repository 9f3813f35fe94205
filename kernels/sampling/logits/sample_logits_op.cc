#include "kernels/sampling/common/row_checks.h"
#include "phi/common/numeric.h"
#include "phi/core/op_registry.h"
#include "phi/kernels/sample_logits_kernel.h"

void phi::SampleLogitsWithMaskInferMeta(const MetaTensor& logits, const MetaTensor& temperature,
                                        const MetaTensor& top_k, const MetaTensor& top_p,
                                        const MetaTensor& min_p, const MetaTensor& seeds,
                                        const MetaTensor& offsets, const MetaTensor& allowed,
                                        MetaTensor* ids, MetaTensor* logprobs) {
  const ArgumentChecks check("sample_logits");
  sampling::CheckRows(check, "logits", logits);
  const int64_t rows = logits.dims()[0];
  sampling::CheckSetting(check, "temperature", temperature, rows, sampling::kRealSetting);
  sampling::CheckSetting(check, "top_k", top_k, rows, sampling::kIntegerSetting);
  sampling::CheckSetting(check, "top_p", top_p, rows, sampling::kRealSetting);
  sampling::CheckSetting(check, "min_p", min_p, rows, sampling::kRealSetting);
  sampling::CheckSetting(check, "seeds", seeds, rows, sampling::kIntegerSetting);
  sampling::CheckSetting(check, "offsets", offsets, rows, sampling::kIntegerSetting);
  check.That(seeds || !offsets, "offsets must come with seeds, but there are none");
  if (allowed) {
    const DDim dims = {rows, numeric::DivUp(logits.dims()[1], 32)};
    check.That(allowed.dims() == dims,
               "allowed must have shape %s, with a bit for each token, but has shape %s", dims,
               allowed.dims());
    check.Dtype("allowed", allowed, {DataType::INT32});
    check.ContiguousRows("allowed", allowed);
  }
  check.SetOutputs(
      {{"ids", ids, DataType::INT64, {rows}}, {"logprobs", logprobs, DataType::FLOAT32, {rows}}});
}

void phi::SampleLogitsInferMeta(const MetaTensor& logits, const MetaTensor& temperature,
                                const MetaTensor& top_k, const MetaTensor& top_p,
                                const MetaTensor& min_p, const MetaTensor& seeds,
                                const MetaTensor& offsets, MetaTensor* ids, MetaTensor* logprobs) {
  SampleLogitsWithMaskInferMeta(logits, temperature, top_k, top_p, min_p, seeds, offsets, {}, ids,
                                logprobs);
}

// clang-format off
PD_REGISTER_OP(sample_logits)
    .Doc("Draws one token from each row of logits, after that row's mask, temperature, top-k, top-p "
         "and min-p, in that order. A row with nothing to choose, or a NaN setting, gives id 0, NaN "
         "and a data fault.")
    .Input("logits", "[B, V] with V < 2^24. Rows may be strided. -inf masks a token.")
    .Input("temperature", "float32 [B], or a number. 0 or less is greedy, and ignores the other settings.").Dtype(phi::DataType::FLOAT32).OrNumber(phi::DataType::FLOAT32).Optional()
    .Input("top_k", "int32 or int64 [B], or a number. 0 or less, or V or more, is no limit.").Dtype(phi::DataType::INT32).OrNumber(phi::DataType::INT64).Optional()
    .Input("top_p", "float32 [B], or a number. 1 or more is no limit.").Dtype(phi::DataType::FLOAT32).OrNumber(phi::DataType::FLOAT32).Optional()
    .Input("min_p", "float32 [B], or a number. Tokens below this share of the best one's probability are dropped.").Dtype(phi::DataType::FLOAT32).OrNumber(phi::DataType::FLOAT32).Optional()
    .Input("seeds", "int32 or int64 [B], or a number. Without them, rows draw from the context's generator.").Dtype(phi::DataType::INT64).OrNumber(phi::DataType::INT64).Optional()
    .Input("offsets", "int32 or int64 [B], or a number: which of its seed's draws each row takes, such as its step.").Dtype(phi::DataType::INT64).OrNumber(phi::DataType::INT64).Optional()
    .Input("allowed", "int32 [B, ceil(V / 32)]. Bit i % 32 of word i / 32 permits token i. Rows may be strided.").Dtype(phi::DataType::INT32).Optional()
    .Output("ids", "The chosen tokens, int64 [B].").Dtype(phi::DataType::INT64)
    .Output("logprobs", "Their log-softmax in the raw logits, float32 [B].").Dtype(phi::DataType::FLOAT32).Optional()
    .InferMeta<phi::SampleLogitsWithMaskInferMeta>();
// clang-format on
