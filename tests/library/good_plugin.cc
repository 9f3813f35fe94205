#include "phi/extension.h"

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

PD_REGISTER_KERNEL(plugin_count, CPU, ALL_LAYOUT, plugin::CountKernel, float) {}
PD_REGISTER_OP(plugin_count).Input("x", "").Output("out", "").InferMeta<plugin::CountInferMeta>();
