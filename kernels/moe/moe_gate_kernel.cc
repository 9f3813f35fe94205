#include "phi/kernels/moe_gate_kernel.h"

#include "kernels/moe/gate.h"
#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"

namespace phi {

void MoeGateInferMeta(const MetaTensor& logits, const MetaTensor& bias, int top_k,
                      const std::string& scoring, bool /*renormalize*/, int groups, int top_groups,
                      float scale, MetaTensor* weights, MetaTensor* ids) {
  const ArgumentChecks check("moe_gate");
  check.Dtype("logits", logits, kDataTypes<float, float16, bfloat16>);
  check.Rank("logits", logits, 2);
  check.ContiguousRows("logits", logits);
  const int64_t experts = logits.dims()[1];
  check.That(experts <= moe::kMostGateExperts,
             "logits must have at most %d experts, but has shape %s", moe::kMostGateExperts,
             logits.dims());
  check.Dtype("bias", bias, {logits.dtype(), DataType::FLOAT32});
  if (bias)
    check.That(bias.dims() == DDim{experts}, "bias must have shape [%d], but has shape %s", experts,
               bias.dims());
  check.Contiguous("bias", bias);
  check.That(scoring == "softmax" || scoring == "sigmoid",
             R"(scoring must be "softmax" or "sigmoid", but is "%s")", scoring);
  check.That(groups == 1 || (groups > 1 && groups <= moe::kMostChosen && experts % groups == 0 &&
                             experts > groups),
             "groups must be from 1 to %d, and divide the %d experts into groups of two or more, "
             "but is %d",
             moe::kMostChosen, experts, groups);
  check.That(top_groups >= 1 && top_groups <= groups,
             "top_groups must be from 1 to groups, %d, but is %d", groups, top_groups);
  const int64_t candidates = experts / groups * top_groups;
  check.That(
      top_k >= 1 && top_k <= candidates && top_k <= moe::kMostChosen,
      "top_k must be from 1 to %d, and no more than the %d experts to choose from, but is %d",
      moe::kMostChosen, candidates, top_k);
  check.That(std::isfinite(scale), "scale must be finite, but is %g", scale);
  const DDim dims = {logits.dims()[0], top_k};
  check.SetOutputs(
      {{"weights", weights, DataType::FLOAT32, dims}, {"ids", ids, DataType::INT32, dims}});
}

template <typename T, typename Context>
void MoeGateKernel(const Context& ctx, const DenseTensor& logits, const optional<DenseTensor>& bias,
                   int top_k, const std::string& scoring, bool renormalize, int groups,
                   int top_groups, float scale, DenseTensor* weights, DenseTensor* ids) {
  PHI_OPEN_KERNEL(moe_gate, T, MoeGateInferMeta, ctx, logits, bias, top_k, scoring, renormalize,
                  groups, top_groups, scale, weights, ids);
  moe::Choose(ctx,
              moe::Gate<T>{logits.data<T>(), logits.strides()[0], logits.dims()[0],
                           static_cast<int>(logits.dims()[1]), bias ? bias->data() : nullptr,
                           bias && bias->dtype() == DataType::FLOAT32, scoring == "sigmoid",
                           renormalize, top_k, groups, top_groups, scale, weights->data<float>(),
                           ids->data<int32_t>(), ctx.data_fault_word()});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(moe_gate, phi::MoeGateKernel, float, phi::float16, phi::bfloat16) {}

// clang-format off
PD_REGISTER_OP(moe_gate)
    .Doc("Chooses each token's experts, best first and with ties to the lowest id, and weighs them by "
         "their scores. A row whose scores hold NaN gets ids of -1, weights of 0 and a data fault.")
    .Input("logits", "[T, E], for up to 1024 experts. Its rows may be strided.")
    .Input("bias", "[E], in float32 or logits' dtype. It is added to the scores for the choice alone.").DtypeVaries().Optional()
    .RequiredAttr<int>("top_k", "The experts of a token, up to 32.")
    .Attr("scoring", "softmax", R"("softmax" over all the experts, or "sigmoid".)")
    .Attr("renormalize", true, "Divides the weights by the sum of the chosen scores plus 1e-20.")
    .Attr("groups", 1, "Up to 32 equal runs of experts. A run's strength is the sum of its two best scores, with the bias.")
    .Attr("top_groups", 1, "Only experts of so many of the strongest runs can be chosen.")
    .Attr("scale", 1.0F, "Multiplies the weights last.")
    .Output("weights", "float32 [T, top_k].").Dtype(phi::DataType::FLOAT32)
    .Output("ids", "int32 [T, top_k].").Dtype(phi::DataType::INT32)
    .InferMeta<phi::MoeGateInferMeta>();
// clang-format on
