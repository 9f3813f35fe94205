#include "phi/kernels/cast_kernel.h"

#include "kernels/elementwise/element_types.h"
#include "phi/core/argument_checks.h"
#include "phi/core/copy.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/elementwise.h"
#include "phi/funcs/for_range.h"
#include "phi/primitives/functors.h"

namespace phi {

void CastInferMeta(const MetaTensor& x, DataType out_dtype, MetaTensor* out) {
  const ArgumentChecks check("cast");
  check.Dtype("x", x, kDataTypes<PHI_STORAGE_TYPES>);
  check.Contiguous("x", x);
  check.Dtype("out_dtype", out_dtype, kDataTypes<PHI_STORAGE_TYPES>);
  check.SetOutputs({{"out", out, out_dtype, x.dims()}});
}

namespace {

template <typename T, typename... Types>
inline constexpr bool kIsAmong = (std::is_same_v<T, Types> || ...);

template <typename A, typename B>
inline constexpr bool kGoTogether =
    std::is_same_v<A, float> || (std::is_same_v<A, int32_t> && std::is_same_v<B, int64_t>) ||
    (kIsAmong<A, float16, bfloat16> && kIsAmong<B, float16, bfloat16, float8_e4m3fn, int8_t>);

// Returns whether `out` is of type To, and this pair is common enough for a kernel of its own.
template <typename From, typename To, typename Context>
bool CastByVectors([[maybe_unused]] const Context& ctx, [[maybe_unused]] const DenseTensor& x,
                   [[maybe_unused]] DenseTensor* out) {
  if constexpr (!std::is_same_v<From, To> && (kGoTogether<From, To> || kGoTogether<To, From>)) {
    if (out->dtype() == kDataTypeOf<To>) {
      // The launcher does the converting, since it can take two floats at a time.
      funcs::ElementwiseKernel<To>(ctx, {&x}, out,
                                   kps::IdentityFunctor<From, numeric::Wide<From>>());
      return true;
    }
  }
  return false;
}

// The other pairs share this functor, which passes each value through an int64_t or a double.
template <typename... Types>
struct AnyCast {
  HOSTDEVICE void operator()(size_t i) const {
    Value value{};
    (Read<Types>(i, &value), ...);
    (Write<Types>(i, value), ...);
  }

  struct Value {
    int64_t integer;
    double real;
    bool is_integer;
  };

  template <typename T>
  HOSTDEVICE void Read(size_t i, Value* value) const {
    if (from_dtype != kDataTypeOf<T>) return;
    const T element = static_cast<const T*>(from)[i];
    if constexpr (std::is_integral_v<T>) {
      *value = {element, 0, true};
    } else {
      *value = {0, element, false};
    }
  }

  template <typename T>
  HOSTDEVICE void Write(size_t i, const Value& value) const {
    if (to_dtype != kDataTypeOf<T>) return;
    static_cast<T*>(to)[i] =
        value.is_integer ? numeric::Convert<T>(value.integer) : numeric::Convert<T>(value.real);
  }

  const void* from;
  void* to;
  DataType from_dtype;
  DataType to_dtype;
};

template <typename From, typename... Types, typename Context>
void Cast(const Context& ctx, const DenseTensor& x, DenseTensor* out) {
  if (out->dtype() == x.dtype()) return Copy(ctx, x, ctx.GetPlace(), false, out);
  if ((CastByVectors<From, Types>(ctx, x, out) || ...)) return;
  funcs::ForRange(ctx,
                  x.numel())(AnyCast<Types...>{x.data(), out->data(), x.dtype(), out->dtype()});
}

}  // namespace

template <typename T, typename Context>
void CastKernel(const Context& ctx, const DenseTensor& x, DataType out_dtype, DenseTensor* out) {
  if (out == &x && out_dtype != x.dtype() && !x.borrows_memory()) {
    DenseTensor converted;
    CastKernel<T>(ctx, x, out_dtype, &converted);
    *out = converted;
    return;
  }
  PHI_OPEN_KERNEL(cast, T, CastInferMeta, ctx, x, out_dtype, out);
  Cast<T, PHI_STORAGE_TYPES>(ctx, x, out);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(cast, phi::CastKernel, PHI_STORAGE_TYPES) {}

// clang-format off
PD_REGISTER_OP(cast)
    .Doc("Converts to another dtype. Floats round to nearest even, and fp8 saturates. A float "
         "becomes an integer by dropping its fraction and saturating; NaN gives 0. A narrower "
         "integer keeps the low bits. Anything but zero is true.")
    .Input("x", "Any shape.")
    .RequiredAttr<phi::DataType>("out_dtype", "Any dtype that x may have.")
    .Output("out", "Shaped like x.").DtypeVaries().MayAlias("x")
    .InferMeta<phi::CastInferMeta>();
// clang-format on
