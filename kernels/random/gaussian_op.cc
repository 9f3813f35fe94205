#include <cmath>

#include "phi/core/argument_checks.h"
#include "phi/core/op_registry.h"
#include "phi/kernels/gaussian_kernel.h"

namespace phi {
namespace {

void CheckMoments(const ArgumentChecks& check, float mean, float std) {
  check.That(std::isfinite(mean), "mean must be finite, but is %g", mean);
  check.That(std::isfinite(std) && std >= 0, "std must be finite and not negative, but is %g", std);
}

constexpr const char* kMean = "The mean.";
constexpr const char* kStd = "The standard deviation.";
constexpr const char* kSeed =
    "0 draws from the context's generator; any other value is a fixed seed.";

}  // namespace

void GaussianInferMeta(const IntArray& shape, float mean, float std, int /*seed*/, DataType dtype,
                       MetaTensor* out) {
  const ArgumentChecks check("gaussian");
  check.Dtype("dtype", dtype, kFloatDataTypes);
  CheckMoments(check, mean, std);
  check.SetOutputs({{"out", out, dtype, check.Shape("shape", shape)}});
}

void GaussianInplaceInferMeta(const MetaTensor& x, float mean, float std, int /*seed*/,
                              MetaTensor* out) {
  const ArgumentChecks check("gaussian_inplace");
  check.Dtype("x", x, kFloatDataTypes);
  check.Contiguous("x", x);
  CheckMoments(check, mean, std);
  check.SetOutputs({{"out", out, x.dtype(), x.dims()}});
}

}  // namespace phi

// clang-format off
PD_REGISTER_OP(gaussian)
    .Doc("Draws values from a normal distribution.")
    .RequiredAttr<phi::IntArray>("shape", "The shape of out.")
    .Attr("mean", 0.F, phi::kMean)
    .Attr("std", 1.F, phi::kStd)
    .Attr("seed", 0, phi::kSeed)
    .Attr("dtype", phi::DataType::FLOAT32, "The dtype of out.")
    .Output("out", "The values.")
    .DtypeFrom("dtype")
    .InferMeta<phi::GaussianInferMeta>();

PD_REGISTER_OP(gaussian_inplace)
    .Doc("Fills x as gaussian would.")
    .Input("x", "Any shape. Its values are not read.")
    .Attr("mean", 0.F, phi::kMean)
    .Attr("std", 1.F, phi::kStd)
    .Attr("seed", 0, phi::kSeed)
    .Output("out", "The values, shaped like x.").InPlaceOf("x")
    .InferMeta<phi::GaussianInplaceInferMeta>();
// clang-format on
