#include "phi/kernels/cast_kernel.h"

#include "kernels/elementwise/element_types.h"
#include "phi/core/argument_checks.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/elementwise.h"
#include "phi/funcs/for_range.h"
#include "phi/funcs/strided_copy.h"
#include "phi/primitives/functors.h"
#include "phi/primitives/vector_access.h"
#include "phi/primitives/vector_convert.h"

namespace phi {

void CastInferMeta(const MetaTensor& x, DataType out_dtype, MetaTensor* out) {
  const ArgumentChecks check("cast");
  check.Dtype("x", x, kDataTypes<PHI_STORAGE_TYPES>);
  check.Dtype("out_dtype", out_dtype, kDataTypes<PHI_STORAGE_TYPES>);
  check.SetOutputs({{"out", out, out_dtype, x.dims()}});
}

namespace {

template <typename T, typename... Types>
inline constexpr bool kIsAmong = (std::is_same_v<T, Types> || ...);

template <typename A, typename B>
inline constexpr bool kGoTogether =
    std::is_same_v<A, float> || (std::is_same_v<A, int32_t> && std::is_same_v<B, int64_t>) ||
    (kIsAmong<A, float16, bfloat16> &&
     kIsAmong<B, float16, bfloat16, float8_e4m3fn, float8_e5m2, int8_t>);

// Returns whether `out` is of type To, and this pair is common enough for a kernel of its own. x is
// contiguous.
template <typename From, typename To, typename Context>
bool CastAlone([[maybe_unused]] const Context& ctx, [[maybe_unused]] const DenseTensor& x,
               [[maybe_unused]] DenseTensor* out) {
  if constexpr (!std::is_same_v<From, To> && (kGoTogether<From, To> || kGoTogether<To, From>)) {
    if (out->dtype() == kDataTypeOf<To>) {
      // The launcher does the converting, since it can take two floats at a time.
      funcs::detail::MapElements(ctx, Array<To*, 1>{{out->data<To>()}}, x.numel(),
                                 kps::IdentityFunctor<From, numeric::Wide<From>>(),
                                 funcs::detail::FlatReader<From>{x.data<From>()});
      return true;
    }
  }
  return false;
}

// The narrowest of four types that holds every T.
template <typename T>
using Carrier =
    std::conditional_t<std::is_integral_v<T>, std::conditional_t<sizeof(T) <= 4, int32_t, int64_t>,
                       numeric::Wide<T>>;

// The other pairs share a functor for each carrier. Call i converts the i-th group of elements.
template <typename Via, typename... Types>
struct CastVia {
  static constexpr int kGroup = sizeof(Via) == 4 ? 8 : 4;
  using Values = AlignedVector<Via, kGroup>;

  HOSTDEVICE void operator()(size_t i) const {
    const auto first = static_cast<int64_t>(i) * kGroup;
    Values values{};
    (void)(Read<Types>(first, &values) || ...);
    (void)(Write<Types>(first, values) || ...);
  }

  template <typename T>
  HOSTDEVICE bool Read([[maybe_unused]] int64_t first, [[maybe_unused]] Values* values) const {
    if constexpr (std::is_same_v<Carrier<T>, Via> ||
                  (std::is_same_v<Via, float> && sizeof(T) <= 2)) {
      if (from_dtype != kDataTypeOf<T>) return false;
      const auto* elements = static_cast<const T*>(from);
      const auto run = view.RunAt(first);
      if (view.step() == 1 && run.length >= kGroup && first + kGroup <= count) {
        *values = kps::ConvertVector<Via>(
            kps::ReadData<kGroup, kps::Align::kUnknown>(elements + run.offset).Unpack());
        return true;
      }
      PHI_NO_UNROLL
      for (int64_t i = first; i < first + kGroup; ++i) {
        // The values shift into place, since registers cannot be indexed.
        for (int j = 0; j + 1 < kGroup; ++j) (*values)[j] = (*values)[j + 1];
        if (i < count) (*values)[kGroup - 1] = static_cast<Via>(elements[view(i)]);
      }
      return true;
    } else {
      return false;
    }
  }

  template <typename T>
  HOSTDEVICE bool Write(int64_t first, const Values& values) const {
    if (to_dtype != kDataTypeOf<T>) return false;
    T* elements = static_cast<T*>(to) + first;
    const auto converted = kps::ConvertVector<T>(values);
    if (first + kGroup <= count && kps::IsAligned(to)) {
      kps::WriteData(elements, converted);
    } else {
      for (int i = 0; i < kGroup; ++i) {
        if (first + i < count) elements[i] = converted[i];
      }
    }
    return true;
  }

  const void* from;
  kps::details::BroadcastConfig view;
  void* to;
  int64_t count;
  DataType from_dtype;
  DataType to_dtype;
};

template <typename From, typename... Types, typename Context>
void Cast(const Context& ctx, const DenseTensor& x, DenseTensor* out) {
  if (out->dtype() == x.dtype()) {
    if (out->data() != x.data()) funcs::CopyView(ctx, x.data(), x.meta(), out->data());
    return;
  }
  if (x.meta().is_contiguous() && (CastAlone<From, Types>(ctx, x, out) || ...)) return;
  const auto cast_via = [&](auto carrier) {
    using Shared = CastVia<decltype(carrier), Types...>;
    funcs::ForRange(ctx, numeric::DivUp(x.numel(), Shared::kGroup))(Shared{
        x.data(), funcs::detail::ConfigOfView(x), out->data(), x.numel(), x.dtype(), out->dtype()});
  };
  // float holds a narrow integer too, and is much quicker to round to a narrow float.
  const bool makes_floats =
      ((out->dtype() == kDataTypeOf<Types> && !std::is_integral_v<Types>) || ...);
  if (sizeof(From) <= 2 && makes_floats) return cast_via(float{});
  cast_via(Carrier<From>{});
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
    .Input("x", "Any shape and strides.")
    .RequiredAttr<phi::DataType>("out_dtype", "Any dtype that x may have.")
    .Output("out", "Shaped like x.").DtypeVaries().MayAlias("x")
    .InferMeta<phi::CastInferMeta>();
// clang-format on
