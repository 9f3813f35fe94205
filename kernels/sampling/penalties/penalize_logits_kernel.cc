#include "phi/kernels/penalize_logits_kernel.h"
#include "kernels/sampling/common/row_checks.h"
#include "kernels/sampling/common/rows.h"
#include "kernels/sampling/penalties/penalize_logits_call.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/for_range.h"

namespace phi {
namespace {

template <typename T>
struct CopyLogit {
  HOSTDEVICE void operator()(size_t i) const {
    const auto row = static_cast<int64_t>(i / from.vocabulary);
    const auto column = static_cast<int>(i % from.vocabulary);
    to[row * to_stride + column] = from[row][column];
  }

  sampling::Rows<T> from;
  T* to;
  int64_t to_stride;
};

}  // namespace

void PenalizeLogitsInferMeta(const MetaTensor& logits, const MetaTensor& tokens,
                             const MetaTensor& lengths, const MetaTensor& prompt_lens,
                             const MetaTensor& repetition, const MetaTensor& presence,
                             const MetaTensor& frequency, MetaTensor* out) {
  const ArgumentChecks check("penalize_logits");
  sampling::CheckRows(check, "logits", logits);
  const int64_t rows = logits.dims()[0];
  check.Rank("tokens", tokens, 2);
  check.Dtype("tokens", tokens, {DataType::INT32, DataType::INT64});
  check.ContiguousRows("tokens", tokens);
  check.That(tokens.dims()[0] == rows && tokens.dims()[1] <= INT32_MAX,
             "tokens must have %d rows of fewer than 2^31, but has shape %s", rows, tokens.dims());
  sampling::CheckSetting(check, "lengths", lengths, rows, sampling::kIntegerSetting);
  sampling::CheckSetting(check, "prompt_lens", prompt_lens, rows, sampling::kIntegerSetting);
  sampling::CheckSetting(check, "repetition", repetition, rows, sampling::kRealSetting);
  sampling::CheckSetting(check, "presence", presence, rows, sampling::kRealSetting);
  sampling::CheckSetting(check, "frequency", frequency, rows, sampling::kRealSetting);
  check.SetOutputs({check.StridedOutput("out", out, logits.dtype(), logits.dims())});
}

template <typename T, typename Context>
void PenalizeLogitsKernel(const Context& ctx, const DenseTensor& logits, const DenseTensor& tokens,
                          const DenseTensor& lengths, const optional<DenseTensor>& prompt_lens,
                          const optional<DenseTensor>& repetition,
                          const optional<DenseTensor>& presence,
                          const optional<DenseTensor>& frequency, DenseTensor* out) {
  DenseTensor same = logits;
  DenseTensor* target = out && !out->IsInitialized() ? &same : out;
  PHI_OPEN_KERNEL(penalize_logits, T, PenalizeLogitsInferMeta, ctx, logits, tokens, lengths,
                  prompt_lens, repetition, presence, frequency, target);
  *out = *target;
  if (logits.numel() == 0) return;

  const auto rows = sampling::Rows<T>::Of(logits);
  T* data = out->data<T>();
  if (data != rows.data)
    funcs::ForRange(ctx, logits.numel())(CopyLogit<T>{rows, data, out->strides()[0]});
  using funcs::Indices;
  sampling::PenalizeRows<T>(ctx, {data,
                                  rows.count,
                                  out->strides()[0],
                                  rows.vocabulary,
                                  tokens.numel() > 0 ? Indices::Of(tokens) : Indices{},
                                  tokens.strides()[0],
                                  static_cast<int>(tokens.dims()[1]),
                                  {&lengths, 0},
                                  {prompt_lens, 0},
                                  {repetition, 1},
                                  {presence, 0},
                                  {frequency, 0},
                                  ctx.data_fault_word()});
}

}  // namespace phi

// clang-format off
PD_REGISTER_OP(penalize_logits)
    .Doc("Lowers, in place, the logits of the tokens in each row's history. A token seen anywhere "
         "has a positive logit divided by repetition, or a negative one multiplied. Then one seen "
         "c > 0 times after the prompt loses presence + c * frequency.")
    .Input("logits", "[B, V] with V < 2^24. Rows may be strided.")
    .Input("tokens", "int32 or int64 [B, L]: each row's prompt, and then its output. Ids outside the vocabulary are skipped. Rows may be strided.").DtypeVaries()
    .Input("lengths", "int32 or int64 [B], or a number: how many of each row's tokens count.").DtypeVaries().OrNumber(phi::DataType::INT64)
    .Input("prompt_lens", "int32 or int64 [B], or a number: how many of those are the prompt. Without it, none are.").DtypeVaries().OrNumber(phi::DataType::INT64).Optional()
    .Input("repetition", "float32 [B], or a number, above 0. 1 has no effect.").Dtype(phi::DataType::FLOAT32).OrNumber(phi::DataType::FLOAT32).Optional()
    .Input("presence", "float32 [B], or a number.").Dtype(phi::DataType::FLOAT32).OrNumber(phi::DataType::FLOAT32).Optional()
    .Input("frequency", "float32 [B], or a number.").Dtype(phi::DataType::FLOAT32).OrNumber(phi::DataType::FLOAT32).Optional()
    .Output("out", "logits, which an empty tensor also means. One in other memory first gets a copy.").InPlaceOf("logits")
    .InferMeta<phi::PenalizeLogitsInferMeta>();
// clang-format on

PHI_REGISTER_ON_EACH_BACKEND(penalize_logits, phi::PenalizeLogitsKernel, float, phi::float16,
                             phi::bfloat16) {}
