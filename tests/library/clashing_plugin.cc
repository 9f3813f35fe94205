// Defines its own phi::TopPSamplingKernel, and makes each mistake that registration must survive.
#include "phi/extension.h"
#include "phi/kernels/top_p_sampling_kernel.h"

namespace phi {

template <typename T, typename Context>
void TopPSamplingKernel(const Context& /*ctx*/, const DenseTensor& /*x*/, const DenseTensor& /*ps*/,
                        const optional<DenseTensor>& /*threshold*/,
                        const optional<DenseTensor>& /*topp_seed*/, int64_t /*seed*/, int /*k*/,
                        const std::string& /*mode*/, DenseTensor* /*out*/, DenseTensor* /*ids*/,
                        DenseTensor* /*topk_scores*/, DenseTensor* /*topk_ids*/) {
  PADDLE_THROW("the plug-in's kernel ran");
}

template <typename T, typename Context>
void MisshapenKernel(const Context& /*ctx*/, int /*k*/) {}

void OneInputInferMeta(const MetaTensor& /*x*/) {}

}  // namespace phi

PD_REGISTER_KERNEL(top_p_sampling, CPU, ALL_LAYOUT, phi::TopPSamplingKernel, float) {}
PD_REGISTER_KERNEL(top_p_sampling, CPU, NHWC, phi::MisshapenKernel, double) {}
PD_REGISTER_KERNEL(plugin_bad_body, CPU, ALL_LAYOUT, phi::MisshapenKernel, float) {
  kernel->InputAt(3).SetDataType(phi::DataType::INT8);
}
PD_REGISTER_KERNEL(plugin_survivor, CPU, ALL_LAYOUT, phi::MisshapenKernel, int) {}

PD_REGISTER_OP(top_p_sampling).Input("x", "").InferMeta<phi::OneInputInferMeta>();
PD_REGISTER_OP(plugin_no_shapes).Input("x", "");
PD_REGISTER_OP(plugin_extra_input)
    .Input("x", "")
    .Input("y", "")
    .InferMeta<phi::OneInputInferMeta>();
PD_REGISTER_OP(plugin_bad_dtype).Input("x", "").DtypeFrom("y").InferMeta<phi::OneInputInferMeta>();
