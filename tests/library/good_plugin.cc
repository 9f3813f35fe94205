#include "phi/extension.h"
#include "phi/kernels/top_p_sampling_kernel.h"

namespace plugin {

void CountInferMeta(const phi::MetaTensor& /*x*/, phi::MetaTensor* out) {
  phi::ArgumentChecks("plugin_count").SetOutputs({{"out", out, phi::DataType::INT64, {1}}});
}

template <typename T, typename Context>
void CountKernel(const Context& ctx, const phi::DenseTensor& x, phi::DenseTensor* out) {
  CountInferMeta(x, phi::MetaOutput(out));
  *ctx.template Alloc<int64_t>(out) = x.numel();
}

}  // namespace plugin

// It has the C++ name and signature of one of libphi's, as a file from Paddle may.
template <typename T, typename Context>
void phi::TopPSamplingKernel(const Context& /*ctx*/, const DenseTensor& /*x*/,
                             const DenseTensor& /*ps*/, const optional<DenseTensor>& /*threshold*/,
                             const optional<DenseTensor>& /*topp_seed*/, int64_t /*seed*/,
                             int /*k*/, const std::string& /*mode*/, DenseTensor* /*out*/,
                             DenseTensor* /*ids*/, DenseTensor* /*topk_scores*/,
                             DenseTensor* /*topk_ids*/) {
  PADDLE_THROW("the plug-in's kernel ran");
}

PD_REGISTER_KERNEL(plugin_sampling, CPU, ALL_LAYOUT, phi::TopPSamplingKernel, float) {}
PD_REGISTER_KERNEL(plugin_count, CPU, ALL_LAYOUT, plugin::CountKernel, float) {}
PD_REGISTER_OP(plugin_count).Input("x", "").Output("out", "").InferMeta<plugin::CountInferMeta>();
