#include "phi/core/argument_checks.h"
#include "phi/core/op_registry.h"
#include "phi/kernels/segment_mean_kernel.h"

void phi::SegmentMeanInferMeta(const MetaTensor& x, const MetaTensor& offsets, MetaTensor* out) {
  const ArgumentChecks check("segment_mean");
  check.Dtype("x", x, kFloatDataTypes);
  check.That(x.dims().size() > 0, "x must have an axis, but has shape %s", x.dims());
  check.Contiguous("x", x);
  check.Dtype("offsets", offsets, {DataType::INT32});
  check.Rank("offsets", offsets, 1);
  check.Contiguous("offsets", offsets);
  check.That(offsets.dims()[0] > 0,
             "offsets must hold one more value than there are segments, but is empty");
  DDim dims = x.dims();
  dims[0] = offsets.dims()[0] - 1;
  check.SetOutputs({{"out", out, x.dtype(), dims}});
}

// clang-format off
PD_REGISTER_OP(segment_mean)
    .Doc("The mean of each run of rows, such as a sequence's tokens. An empty run gives zeros. "
         "Offsets that run backwards or out of range are clamped, with a data fault.")
    .Input("x", "[rows, ...].")
    .Input("offsets", "int32 [B + 1]: the row where each run starts, and the last one ends.")
    .Output("out", "[B, ...].")
    .InferMeta<phi::SegmentMeanInferMeta>();
// clang-format on
