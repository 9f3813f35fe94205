// sample_logits. rule.h says what the settings mean, and common/nucleus.h how a token is drawn.
// sample_logits_gpu.cu then reads from top to bottom as the steps of the kernel.
#include "phi/kernels/sample_logits_kernel.h"

#include "kernels/sampling/logits/sample_logits_call.h"
#include "phi/core/op_scope.h"
#include "phi/core/short_form.h"
#include "phi/funcs/tensor_data.h"

namespace phi {

template <typename T, typename Context>
void SampleLogitsWithMaskKernel(
    const Context& ctx, const DenseTensor& logits, const optional<DenseTensor>& temperature,
    const optional<DenseTensor>& top_k, const optional<DenseTensor>& top_p,
    const optional<DenseTensor>& min_p, const optional<DenseTensor>& seeds,
    const optional<DenseTensor>& offsets, const optional<DenseTensor>& allowed, DenseTensor* ids,
    DenseTensor* logprobs) {
  PHI_OPEN_KERNEL(sample_logits, T, SampleLogitsWithMaskInferMeta, ctx, logits, temperature, top_k,
                  top_p, min_p, seeds, offsets, allowed, ids, logprobs);
  if (logits.numel() == 0) return;

  const DeviceContext::RandomCall state =
      seeds ? DeviceContext::RandomCall{{}, ctx.data_fault_word()} : ctx.NextRandomCall();
  sampling::SampleRows<T>(ctx,
                          {sampling::Rows<T>::Of(logits),
                           {temperature, 1},
                           {top_k, 0},
                           {top_p, 1},
                           {min_p, 0},
                           {seeds, 0},
                           {offsets, 0},
                           reinterpret_cast<const uint32_t*>(funcs::DataOrNull<int32_t>(allowed)),
                           allowed ? allowed->strides()[0] : 0,
                           state.random,
                           ids->data<int64_t>(),
                           logprobs ? logprobs->data<float>() : nullptr,
                           state.data_faults});
}

template <typename T, typename Context>
void SampleLogitsKernel(const Context& ctx, const DenseTensor& logits,
                        const optional<DenseTensor>& temperature,
                        const optional<DenseTensor>& top_k, const optional<DenseTensor>& top_p,
                        const optional<DenseTensor>& min_p, const optional<DenseTensor>& seeds,
                        const optional<DenseTensor>& offsets, DenseTensor* ids,
                        DenseTensor* logprobs) {
  SampleLogitsWithMaskKernel<T>(ctx, logits, temperature, top_k, top_p, min_p, seeds, offsets, none,
                                ids, logprobs);
}

}  // namespace phi

PHI_REGISTER_WITH_SHORT_FORM(sample_logits, phi::SampleLogitsWithMaskKernel,
                             phi::SampleLogitsKernel, float, phi::float16, phi::bfloat16);
