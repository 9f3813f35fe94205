// The Gaussian fills, which work like those in uniform_kernel.cc.
#include "phi/kernels/gaussian_kernel.h"

#include <cmath>

#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/gaussian_distribution.h"
#include "phi/funcs/random_fill.h"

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

template <typename T, typename Context>
void GaussianKernel(const Context& ctx, const IntArray& shape, float mean, float std, int seed,
                    DataType /*dtype*/, DenseTensor* out) {
  PHI_OPEN_KERNEL(gaussian, T, GaussianInferMeta, ctx, shape, mean, std, seed, kDataTypeOf<T>, out);
  funcs::RandomKernel<T>(ctx, out, funcs::GaussianDistribution<T>(mean, std), seed);
}

template <typename T, typename Context>
void GaussianInplaceKernel(const Context& ctx, const DenseTensor& x, float mean, float std,
                           int seed, DenseTensor* out) {
  PHI_OPEN_KERNEL(gaussian_inplace, T, GaussianInplaceInferMeta, ctx, x, mean, std, seed, out);
  funcs::RandomKernel<T>(ctx, out, funcs::GaussianDistribution<T>(mean, std), seed);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(gaussian, phi::GaussianKernel, PHI_FLOAT_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(gaussian_inplace, phi::GaussianInplaceKernel, PHI_FLOAT_TYPES) {}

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
