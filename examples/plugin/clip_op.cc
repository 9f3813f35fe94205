#include "clip.h"

void example::ClipInferMeta(const phi::MetaTensor& x, float low, float high, phi::MetaTensor* out) {
  const phi::ArgumentChecks check("example_clip");
  check.Contiguous("x", x);
  check.That(low <= high, "low must be at most high, but they are %g and %g", low, high);
  check.SetOutputs({{"out", out, x.dtype(), x.dims()}});
}

// clang-format off
PD_REGISTER_OP(example_clip)
    .Doc("Limits each element to the range [low, high].")
    .Input("x", "Any shape.")
    .Attr("low", 0.F, "The smallest result.")
    .Attr("high", 1.F, "The largest result.")
    .Output("out", "Shaped like x.").MayAlias("x")
    .InferMeta<example::ClipInferMeta>();
// clang-format on
