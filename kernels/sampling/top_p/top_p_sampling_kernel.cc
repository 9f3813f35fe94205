// top_p_sampling. common/nucleus.h defines the draw for every backend, in terms of a pool of
// tokens. The CPU has SerialPool, and top_p_sampling_gpu.cu has TeamPool and WarpPool.
#include "phi/kernels/top_p_sampling_kernel.h"

#include "kernels/sampling/top_p/top_p_sampling_call.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"

namespace phi {

template <typename T, typename Context>
void TopPSamplingKernel(const Context& ctx, const DenseTensor& x, const DenseTensor& ps,
                        const optional<DenseTensor>& threshold,
                        const optional<DenseTensor>& topp_seed, int64_t seed, int k,
                        const std::string& mode, DenseTensor* out, DenseTensor* ids,
                        DenseTensor* topk_scores, DenseTensor* topk_ids) {
  if (k <= 0) topk_scores = topk_ids = nullptr;
  PHI_OPEN_KERNEL(top_p_sampling, T, TopPSamplingInferMeta, ctx, x, ps, threshold, topp_seed, seed,
                  k, mode, out, ids, topk_scores, topk_ids);
  if (x.numel() == 0) return;

  const DeviceContext::RandomCall state =
      seed == -1 && !topp_seed
          ? ctx.NextRandomCall()
          : DeviceContext::RandomCall{kps::RandomSource::Eager({static_cast<uint64_t>(seed), 0}),
                                      ctx.data_fault_word()};
  sampling::SampleRows<T>(ctx, {sampling::Rows<T>::Of(x),
                                {&ps, 0},
                                {threshold, 0},
                                {topp_seed, 0},
                                state.random,
                                mode != "non-truncated",
                                out->data<T>(),
                                ids->data<int64_t>(),
                                topk_scores || topk_ids ? k : 0,
                                topk_scores ? topk_scores->data<T>() : nullptr,
                                topk_ids ? topk_ids->data<int64_t>() : nullptr,
                                state.data_faults});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(top_p_sampling, phi::TopPSamplingKernel, float, phi::float16,
                             phi::bfloat16) {}
