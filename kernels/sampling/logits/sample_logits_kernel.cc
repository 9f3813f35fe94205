// sample_logits. rule.h says what the settings mean, and common/nucleus.h how a token is drawn.
// sample_logits_gpu.cu then reads from top to bottom as the steps of the kernel.
#include "phi/kernels/sample_logits_kernel.h"

#include "kernels/sampling/logits/sample_logits_call.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"

namespace phi {
namespace {

template <typename T>
const T* DataOrNull(const optional<DenseTensor>& tensor) {
  return tensor ? tensor->data<T>() : nullptr;
}

}  // namespace

template <typename T, typename Context>
void SampleLogitsKernel(const Context& ctx, const DenseTensor& logits,
                        const optional<DenseTensor>& temperature,
                        const optional<DenseTensor>& top_k, const optional<DenseTensor>& top_p,
                        const optional<DenseTensor>& min_p, const optional<DenseTensor>& seeds,
                        const optional<DenseTensor>& offsets, DenseTensor* ids,
                        DenseTensor* logprobs) {
  PHI_OPEN_KERNEL(sample_logits, T, SampleLogitsInferMeta, ctx, logits, temperature, top_k, top_p,
                  min_p, seeds, offsets, ids, logprobs);
  if (logits.numel() == 0) return;

  const DeviceContext::RandomCall state =
      seeds ? DeviceContext::RandomCall{{}, ctx.data_fault_word()} : ctx.NextRandomCall();
  sampling::SampleRows(
      ctx, sampling::LogitsCall<T>{{logits.data<T>(), logits.dims()[0], logits.strides()[0],
                                    static_cast<int>(logits.dims()[1])},
                                   DataOrNull<float>(temperature),
                                   DataOrNull<int32_t>(top_k),
                                   DataOrNull<float>(top_p),
                                   DataOrNull<float>(min_p),
                                   DataOrNull<int64_t>(seeds),
                                   DataOrNull<int64_t>(offsets),
                                   state.random,
                                   ids->data<int64_t>(),
                                   logprobs ? logprobs->data<float>() : nullptr,
                                   state.data_faults});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(sample_logits, phi::SampleLogitsKernel, float, phi::float16,
                             phi::bfloat16) {}
