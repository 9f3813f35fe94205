#include "phi/extension.h"

namespace example {

template <typename T>
struct Clip {
  HOSTDEVICE T operator()(T x) const { return x < low ? low : x > high ? high : x; }

  T low;
  T high;
};

void ClipInferMeta(const phi::MetaTensor& x, float low, float high, phi::MetaTensor* out) {
  const phi::ArgumentChecks check("example_clip");
  check.Contiguous("x", x);
  check.That(low <= high, "low must be at most high, but they are %g and %g", low, high);
  check.SetOutputs({{"out", out, x.dtype(), x.dims()}});
}

template <typename T, typename Context>
void ClipKernel(const Context& ctx, const phi::DenseTensor& x, float low, float high,
                phi::DenseTensor* out) {
  PHI_OPEN_KERNEL(example_clip, T, ClipInferMeta, ctx, x, low, high, out);
  phi::funcs::ElementwiseKernel<T>(ctx, {&x}, out, Clip<T>{T(low), T(high)});
}

}  // namespace example

PHI_REGISTER_ON_EACH_BACKEND(example_clip, example::ClipKernel, float, phi::float16) {}

PD_REGISTER_OP(example_clip)
    .Doc("Limits each element to the range [low, high].")
    .Input("x", "Any shape.")
    .Attr("low", 0.F, "The smallest result.")
    .Attr("high", 1.F, "The largest result.")
    .Output("out", "Shaped like x.")
    .MayAlias("x")
    .InferMeta<example::ClipInferMeta>();
