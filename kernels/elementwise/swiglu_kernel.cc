// swiglu. A thread makes one vector of the output, or one element if the rows are not aligned.
#include "phi/kernels/swiglu_kernel.h"

#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/activation.h"
#include "phi/funcs/for_range.h"
#include "phi/funcs/rows/layout.h"
#include "phi/primitives/vector_access.h"
#include "phi/primitives/vector_convert.h"

namespace phi {
namespace {

std::optional<funcs::RowLayout> LayoutOf(const DenseTensor& tensor) {
  return funcs::RowLayout::Of(tensor.meta(), tensor.dims().size() - 1);
}

template <typename T, int N>
struct Gate {
  HOSTDEVICE void operator()(size_t i) const {
    using Real = numeric::Wide<T>;
    const auto row_and_piece = pieces.Divmod(i);
    const auto read = [&](const funcs::Rows<const T>& rows) {
      return kps::ReadData<N>(rows[static_cast<int64_t>(row_and_piece[0])] + row_and_piece[1] * N);
    };
    const auto packed_x = read(x), packed_y = read(y);
    auto values = kps::ConvertVector<Real>(packed_x.Unpack());
    const auto factors = kps::ConvertVector<Real>(packed_y.Unpack());
    PHI_UNROLL
    for (int j = 0; j < N; ++j) values[j] = funcs::Silu<T>()(values[j]) * factors[j];
    kps::WriteData(out + i * N, kps::ConvertVector<T>(values));
  }

  funcs::Rows<const T> x;
  funcs::Rows<const T> y;
  kps::Divider<uint64_t> pieces;  // of a row
  T* out;
};

}  // namespace

void SwiGLUInferMeta(const MetaTensor& x, const MetaTensor& y, MetaTensor* out) {
  const ArgumentChecks check("swiglu");
  check.Dtype("x", x, kFloatDataTypes);
  check.Dtype("y", y, {x.dtype()});
  DDim dims = x.dims();
  check.That(dims.size() >= 1, "x must have at least one axis, but has shape %s", dims);
  if (y) {
    check.That(y.dims() == dims, "y must have x's shape %s, but has shape %s", dims, y.dims());
  } else {
    check.That(dims[dims.size() - 1] % 2 == 0,
               "x must have a last axis of even length if y is absent, but has shape %s", dims);
    dims[dims.size() - 1] /= 2;
  }
  for (const auto& [name, tensor] : {std::pair{"x", &x}, {"y", &y}}) {
    if (!*tensor) continue;
    check.That(LayoutOf(tensor->tensor()).has_value(),
               "%s must be contiguous along its last axis, with at most two strides between its "
               "rows, but has shape %s and strides %s",
               name, tensor->dims(), tensor->strides());
  }
  check.SetOutputs({{"out", out, x.dtype(), dims}});
}

template <typename T, typename Context>
void SwiGLUKernel(const Context& ctx, const DenseTensor& x, const optional<DenseTensor>& y,
                  DenseTensor* out) {
  // Passed as `out` too, x would get the half shape before the overlap was seen.
  ArgumentChecks("swiglu").That(y || out != &x, "out must not be x if y is absent");
  PHI_OPEN_KERNEL(swiglu, T, SwiGLUInferMeta, ctx, x, y, out);
  if (out->numel() == 0) return;

  const int64_t width = out->dims()[out->dims().size() - 1];
  const auto rows_of = [](const DenseTensor& tensor, int64_t first_column) {
    return funcs::Rows<const T>{tensor.data<T>() + first_column, LayoutOf(tensor).value()};
  };
  const funcs::Rows<const T> gates = rows_of(x, 0),
                             factors = y ? rows_of(*y, 0) : rows_of(x, width);
  const auto run = [&](auto elements) {
    constexpr int kCount = decltype(elements)::value;
    funcs::ForRange(ctx, out->numel() / kCount)(
        Gate<T, kCount>{gates, factors, kps::Divider<uint64_t>(width / kCount), out->data<T>()});
  };
  constexpr int kWidth = kps::kVectorWidth<T>;
  if (width % kWidth == 0 && gates.AreAlignedTo(kWidth) && factors.AreAlignedTo(kWidth) &&
      kps::IsAligned(out->data())) {
    run(std::integral_constant<int, kWidth>());
  } else {
    run(std::integral_constant<int, 1>());
  }
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(swiglu, phi::SwiGLUKernel, PHI_FLOAT_TYPES) {}

// clang-format off
PD_REGISTER_OP(swiglu)
    .Doc("x / (1 + exp(-x)) * y. 16-bit floats are computed in float32, and rounded once.")
    .Input("x", "[..., D], or without y [..., 2 D], which holds x and then y. Its rows may be strided.")
    .Input("y", "Shaped like x. Its rows may be strided.").Optional()
    .Output("out", "[..., D].").MayAlias("x").MayAlias("y")
    .InferMeta<phi::SwiGLUInferMeta>();
// clang-format on
