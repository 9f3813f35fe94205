#include "phi/core/argument_checks.h"
#include "phi/core/op_registry.h"
#include "phi/kernels/embedding_kernel.h"

void phi::EmbeddingInferMeta(const MetaTensor& ids, const MetaTensor& weight, int64_t padding_idx,
                             MetaTensor* out) {
  const ArgumentChecks check("embedding");
  check.Dtype("ids", ids, kDataTypes<int16_t, int32_t, int64_t>);
  check.Contiguous("ids", ids);
  check.That(ids.dims().size() < DDim::kMaxRank,
             "ids must have fewer than %d axes, but has shape %s", DDim::kMaxRank, ids.dims());
  check.Dtype("weight", weight, kFloatDataTypes);
  check.Rank("weight", weight, 2);
  check.Contiguous("weight", weight);
  check.That(padding_idx >= -1 && padding_idx < weight.dims()[0],
             "padding_idx must be -1 or one of weight's %d rows, but is %d", weight.dims()[0],
             padding_idx);
  std::vector<int64_t> extents = vectorize(ids.dims());
  extents.push_back(weight.dims()[1]);
  check.SetOutputs({{"out", out, weight.dtype(), make_ddim(extents)}});
}

// clang-format off
PD_REGISTER_OP(embedding)
    .Doc("Looks up a row for each id. An id out of range gives zeros and a data fault.")
    .Input("ids", "Any shape; int16, int32 or int64.")
    .Input("weight", "[V, D].")
    .Attr("padding_idx", int64_t{-1}, "An id that gives zeros, or -1 for none.")
    .Output("out", "ids' shape, and then D.")
    .DtypeFrom("weight")
    .InferMeta<phi::EmbeddingInferMeta>();
// clang-format on
