#include "phi/kernels/top_logprobs_kernel.h"
#include "kernels/sampling/common/row_checks.h"
#include "kernels/sampling/top_logprobs/top_logprobs_call.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"

namespace phi {

void TopLogprobsInferMeta(const MetaTensor& logits, int n, MetaTensor* logprobs, MetaTensor* ids) {
  const ArgumentChecks check("top_logprobs");
  sampling::CheckRows(check, "logits", logits);
  const DDim& dims = logits.dims();
  check.That(n >= 0 && n <= sampling::kMaxTopK, "n must be from 0 to %d, but is %d",
             sampling::kMaxTopK, n);
  check.That(n <= dims[1], "n must be at most the %d columns of logits, but is %d", dims[1], n);
  check.SetOutputs({{"logprobs", logprobs, DataType::FLOAT32, {dims[0], n}},
                    {"ids", ids, DataType::INT64, {dims[0], n}}});
}

template <typename T, typename Context>
void TopLogprobsKernel(const Context& ctx, const DenseTensor& logits, int n, DenseTensor* logprobs,
                       DenseTensor* ids) {
  PHI_OPEN_KERNEL(top_logprobs, T, TopLogprobsInferMeta, ctx, logits, n, logprobs, ids);
  if (ids->numel() == 0) return;
  sampling::RankRows<T>(ctx, {sampling::Rows<T>::Of(logits), n, logprobs->data<float>(),
                              ids->data<int64_t>(), ctx.data_fault_word()});
}

}  // namespace phi

// clang-format off
PD_REGISTER_OP(top_logprobs)
    .Doc("Each row's n best tokens and their log-softmax, best first, with ties to the lowest id. A "
         "row with nothing above -inf gives NaN and a data fault.")
    .Input("logits", "[B, V] with V < 2^24. Rows may be strided.")
    .Attr("n", 1, "How many, up to 1024 and up to V.")
    .Output("logprobs", "Their log-softmax, float32 [B, n].").Dtype(phi::DataType::FLOAT32)
    .Output("ids", "The tokens, int64 [B, n].").Dtype(phi::DataType::INT64)
    .InferMeta<phi::TopLogprobsInferMeta>();
// clang-format on

PHI_REGISTER_ON_EACH_BACKEND(top_logprobs, phi::TopLogprobsKernel, float, phi::float16,
                             phi::bfloat16) {}
