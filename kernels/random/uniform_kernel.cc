// The uniform fills. funcs::RandomKernel turns Philox blocks into vectors, through the
// distribution.
#include "phi/kernels/uniform_kernel.h"

#include <cmath>

#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/for_range.h"
#include "phi/funcs/random_fill.h"
#include "phi/funcs/uniform_distribution.h"

namespace phi {
namespace {

void CheckRange(const ArgumentChecks& check, DataType dtype, double min, double max) {
  VisitDataType(dtype, [&](auto zero) {
    using T = decltype(zero);
    if constexpr (!std::is_integral_v<T> && sizeof(T) > 1) {
      using Real = numeric::Wide<T>;
      check.That(std::isfinite(static_cast<Real>(min)) && std::isfinite(static_cast<Real>(max)),
                 "min and max must be finite in %s, but are %g and %g",
                 CppTypeToDataType<Real>::Type(), min, max);
      check.That(min <= max, "min must be at most max, but they are %g and %g", min, max);
      check.That(funcs::UniformDistribution<T>(min, max).HasValues(),
                 "[min, max) must hold a %s value, but is [%.17g, %.17g)", dtype, min, max);
    }
  });
}

void Infer(const ArgumentChecks& check, const DDim& dims, DataType dtype, double min, double max,
           int diag_num, int diag_step, MetaTensor* out) {
  check.Dtype("dtype", dtype, kFloatDataTypes);
  CheckRange(check, dtype, min, max);
  check.That(diag_num >= 0 && diag_step >= 0,
             "diag_num and diag_step must not be negative, but are %d and %d", diag_num, diag_step);
  const int64_t last = (diag_num - int64_t{1}) * (diag_step + int64_t{1});
  check.That(last < product(dims),
             "the diagonal must fit in shape %s, but diag_num %d and diag_step %d reach element %d",
             dims, diag_num, diag_step, last);
  check.SetOutputs({{"out", out, dtype, dims}});
}

}  // namespace

void UniformInferMeta(const IntArray& shape, DataType dtype, const Scalar& min, const Scalar& max,
                      int /*seed*/, MetaTensor* out) {
  const ArgumentChecks check("uniform");
  Infer(check, check.Shape("shape", shape), dtype, min.to<double>(), max.to<double>(), 0, 0, out);
}

void UniformRawInferMeta(const IntArray& shape, DataType dtype, const Scalar& min,
                         const Scalar& max, int /*seed*/, int diag_num, int diag_step,
                         float /*diag_val*/, MetaTensor* out) {
  const ArgumentChecks check("uniform_raw");
  Infer(check, check.Shape("shape", shape), dtype, min.to<double>(), max.to<double>(), diag_num,
        diag_step, out);
}

void UniformInplaceInferMeta(const MetaTensor& x, float min, float max, int /*seed*/, int diag_num,
                             int diag_step, float /*diag_val*/, MetaTensor* out) {
  const ArgumentChecks check("uniform_inplace");
  check.Dtype("x", x, kFloatDataTypes);
  check.Contiguous("x", x);
  Infer(check, x.dims(), x.dtype(), min, max, diag_num, diag_step, out);
}

namespace {

constexpr const char* kShape = "The shape of out.";
constexpr const char* kDtype = "The dtype of out.";
constexpr const char* kMin = "The lower bound, which can be drawn.";
constexpr const char* kMax = "The upper bound, which is never drawn unless it equals min.";
constexpr const char* kSeed =
    "0 draws from the context's generator; any other value is a fixed seed.";
constexpr const char* kDiagNum = "How many elements to overwrite, from the first.";
constexpr const char* kDiagStep = "How many to skip between them: a matrix's column count.";
constexpr const char* kDiagVal = "What to overwrite them with.";

}  // namespace
namespace {

template <typename T>
struct Diagonal {
  HOSTDEVICE void operator()(size_t j) const { data[j * (skipped + 1)] = value; }

  T* data;
  size_t skipped;
  T value;
};

template <typename T, typename Context>
void Fill(const Context& ctx, double min, double max, int seed, int diag_num, int diag_step,
          float diag_val, DenseTensor* out) {
  funcs::RandomKernel<T>(ctx, out, funcs::UniformDistribution<T>(min, max), seed);
  funcs::ForRange(ctx, diag_num)(
      Diagonal<T>{out->data<T>(), static_cast<size_t>(diag_step), static_cast<T>(diag_val)});
}

}  // namespace

template <typename T, typename Context>
void UniformKernel(const Context& ctx, const IntArray& shape, DataType /*dtype*/, const Scalar& min,
                   const Scalar& max, int seed, DenseTensor* out) {
  PHI_OPEN_KERNEL(uniform, T, UniformInferMeta, ctx, shape, kDataTypeOf<T>, min, max, seed, out);
  Fill<T>(ctx, min.to<double>(), max.to<double>(), seed, 0, 0, 0, out);
}

template <typename T, typename Context>
void UniformRawKernel(const Context& ctx, const IntArray& shape, DataType /*dtype*/,
                      const Scalar& min, const Scalar& max, int seed, int diag_num, int diag_step,
                      float diag_val, DenseTensor* out) {
  PHI_OPEN_KERNEL(uniform_raw, T, UniformRawInferMeta, ctx, shape, kDataTypeOf<T>, min, max, seed,
                  diag_num, diag_step, diag_val, out);
  Fill<T>(ctx, min.to<double>(), max.to<double>(), seed, diag_num, diag_step, diag_val, out);
}

template <typename T, typename Context>
void UniformInplaceKernel(const Context& ctx, const DenseTensor& x, float min, float max, int seed,
                          int diag_num, int diag_step, float diag_val, DenseTensor* out) {
  PHI_OPEN_KERNEL(uniform_inplace, T, UniformInplaceInferMeta, ctx, x, min, max, seed, diag_num,
                  diag_step, diag_val, out);
  Fill<T>(ctx, min, max, seed, diag_num, diag_step, diag_val, out);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(uniform, phi::UniformKernel, PHI_FLOAT_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(uniform_raw, phi::UniformRawKernel, PHI_FLOAT_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(uniform_inplace, phi::UniformInplaceKernel, PHI_FLOAT_TYPES) {}

// clang-format off
PD_REGISTER_OP(uniform)
    .Doc("Draws values uniformly from [min, max).")
    .RequiredAttr<phi::IntArray>("shape", phi::kShape)
    .RequiredAttr<phi::DataType>("dtype", phi::kDtype)
    .RequiredAttr<phi::Scalar>("min", phi::kMin)
    .RequiredAttr<phi::Scalar>("max", phi::kMax)
    .Attr("seed", 0, phi::kSeed)
    .Output("out", "The values.")
    .DtypeFrom("dtype")
    .InferMeta<phi::UniformInferMeta>();

PD_REGISTER_OP(uniform_raw)
    .Doc("Draws values uniformly from [min, max), and then sets a diagonal.")
    .RequiredAttr<phi::IntArray>("shape", phi::kShape)
    .RequiredAttr<phi::DataType>("dtype", phi::kDtype)
    .RequiredAttr<phi::Scalar>("min", phi::kMin)
    .RequiredAttr<phi::Scalar>("max", phi::kMax)
    .Attr("seed", 0, phi::kSeed)
    .Attr("diag_num", 0, phi::kDiagNum)
    .Attr("diag_step", 0, phi::kDiagStep)
    .Attr("diag_val", 1.F, phi::kDiagVal)
    .Output("out", "The values.")
    .DtypeFrom("dtype")
    .InferMeta<phi::UniformRawInferMeta>();

PD_REGISTER_OP(uniform_inplace)
    .Doc("Fills x as uniform_raw would.")
    .Input("x", "Any shape. Its values are not read.")
    .Attr("min", -1.F, phi::kMin)
    .Attr("max", 1.F, phi::kMax)
    .Attr("seed", 0, phi::kSeed)
    .Attr("diag_num", 0, phi::kDiagNum)
    .Attr("diag_step", 0, phi::kDiagStep)
    .Attr("diag_val", 1.F, phi::kDiagVal)
    .Output("out", "The values, shaped like x.").InPlaceOf("x")
    .InferMeta<phi::UniformInplaceInferMeta>();
// clang-format on
