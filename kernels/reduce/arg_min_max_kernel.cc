#include "phi/kernels/arg_min_max_kernel.h"

#include "kernels/reduce/reduce_call.h"
#include "phi/funcs/strided_copy.h"
#include "phi/primitives/reduce.h"

namespace phi {
namespace {

using funcs::detail::VectorWords;

template <typename Value>
struct Candidate {
  Value value;
  int64_t index;
};

template <typename Value, bool kIsMax>
struct PickBetter {
  // NaN beats every number.
  HOSTDEVICE static bool Beats(Value a, Value b) {
    return !(kIsMax ? a <= b : a >= b) & !numeric::IsNan(b);
  }

  // The bitwise operators keep nvcc from branching.
  HOSTDEVICE Candidate<Value> operator()(Candidate<Value> a, Candidate<Value> b) const {
    const bool takes_b = Beats(b.value, a.value) | (!Beats(a.value, b.value) & (b.index < a.index));
    return {takes_b ? b.value : a.value, takes_b ? b.index : a.index};
  }
};

#ifdef __CUDA_ARCH__
// Of two words of two 16-bit floats, in each half. NaN wins.
template <typename T, bool kIsMax>
__device__ uint32_t BetterOfPairs(uint32_t a, uint32_t b) {
  if constexpr (std::is_same_v<T, float16>) {
    if constexpr (kIsMax) asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    if constexpr (!kIsMax) asm("min.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  } else {
    if constexpr (kIsMax) asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    if constexpr (!kIsMax) asm("min.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  }
  return a;
}
#endif

// A fold, as in funcs/reduce/fold.h. Finding the best value, and then its place, takes fewer
// instructions than carrying both along.
template <typename Value, bool kIsMax>
struct SearchFold {
  using Total = Candidate<Value>;

  template <typename T, typename Words>
  HOSTDEVICE static auto Unpack(const Words& words) {
    return kps::ConvertVector<Value>(funcs::detail::AsVector<T>(words));
  }

  template <typename T, int N>
  HOSTDEVICE Total operator()(const T (&elements)[N], int count, int64_t first,
                              int64_t step) const {
    Value values[N];
    for (int i = 0; i < N; ++i)
      values[i] = i == 0 || i < count ? Value(elements[i]) : initial.value;
    const Value best = BestOf(values);
    return {best, first + PlaceOf(best, values) * step};
  }

  template <typename T, int kMost>
  HOSTDEVICE Total OfVectors(const VectorWords (&vectors)[kMost], int count, int64_t first,
                             int64_t step) const {
    VectorWords winner = vectors[0];
    Value best = BestIn<T>(winner);
    int which = 0;
    for (int i = 1; i < kMost; ++i) {
      const Value value = BestIn<T>(vectors[i]);
      const bool wins = (i < count) & reducer.Beats(value, best);
      for (int j = 0; j < 4; ++j) winner[j] = wins ? vectors[i][j] : winner[j];
      best = wins ? value : best;
      which = wins ? i : which;
    }
    return {best, first + which * step + PlaceOf(best, Unpack<T>(winner).val)};
  }

  template <typename T>
  HOSTDEVICE static Value BestIn(const VectorWords& words) {
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(T) == 2) {
      uint32_t best = words[0];
      for (int i = 1; i < 4; ++i) best = BetterOfPairs<T, kIsMax>(best, words[i]);
      return BestOf(Unpack<T>(best).val);
    } else
#endif
    {
      return BestOf(Unpack<T>(words).val);
    }
  }

  template <int N>
  HOSTDEVICE static Value BestOf(const Value (&values)[N]) {
    const std::conditional_t<kIsMax, kps::MaxFunctor<Value>, kps::MinFunctor<Value>> better;
    return kps::Reduce(values, better);
  }

  template <int N>
  HOSTDEVICE static int PlaceOf(Value best, const Value (&values)[N]) {
    int place = N - 1;
    for (int i = N - 2; i >= 0; --i) place = values[i] == best ? i : place;
    if (PHI_UNLIKELY(numeric::IsNan(best))) {
      for (int i = N - 2; i >= 0; --i) place = numeric::IsNan(values[i]) ? i : place;
    }
    return place;
  }

  Total initial{kIsMax ? numeric::kLowest<Value> : numeric::kHighest<Value>, INT64_MAX};
  PickBetter<Value, kIsMax> reducer{};
};

// Writes int32 or int64 indices, so that both share their kernels.
struct IndexWriter {
  template <typename Value>
  HOSTDEVICE void operator()(int64_t output, Candidate<Value> best) const {
    if (is_wide) {
      static_cast<int64_t*>(out)[output] = best.index;
    } else {
      static_cast<int32_t*>(out)[output] = static_cast<int32_t>(best.index);
    }
  }

  void* out;
  bool is_wide;
};

template <bool kIsMax, typename T, typename Context>
void Search(const Context& ctx, const DenseTensor& x, const reduce::Axes& axes, DenseTensor* out) {
  const auto search = [&](const Context& on, const T* data, const funcs::ReduceShape& shape) {
    funcs::detail::RunReduction(on, data, shape, SearchFold<numeric::Wide<T>, kIsMax>(),
                                IndexWriter{out->data(), out->dtype() == DataType::INT64});
  };
  if (!reduce::IsFlatView(x, axes)) return search(ctx, x.data<T>(), reduce::ShapeOf(x, axes));

  const funcs::ReduceShape shape = reduce::FlatShapeOf(x);
  const funcs::CopiesInScratch scratch(
      ctx, funcs::CopyBytesOf(x.meta()),
      funcs::ReduceScratchBytes(ctx, shape, x.dtype(), sizeof(Candidate<numeric::Wide<T>>)));
  search(scratch.rest(), static_cast<const T*>(scratch.Copy(x.data(), x.meta(), 0)), shape);
}

}  // namespace

template <typename T, typename Context>
void ArgMaxKernel(const Context& ctx, const DenseTensor& x, const Scalar& axis, bool keepdims,
                  bool flatten, DataType dtype, DenseTensor* out) {
  PHI_OPEN_KERNEL(argmax, T, ArgMaxInferMeta, ctx, x, axis, keepdims, flatten, dtype, out);
  Search<true, T>(ctx, x, {axis, flatten}, out);
}

template <typename T, typename Context>
void ArgMinKernel(const Context& ctx, const DenseTensor& x, const Scalar& axis, bool keepdims,
                  bool flatten, DataType dtype, DenseTensor* out) {
  PHI_OPEN_KERNEL(argmin, T, ArgMinInferMeta, ctx, x, axis, keepdims, flatten, dtype, out);
  Search<false, T>(ctx, x, {axis, flatten}, out);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(argmax, phi::ArgMaxKernel, PHI_ARG_TYPES) {}
PHI_REGISTER_ON_EACH_BACKEND(argmin, phi::ArgMinKernel, PHI_ARG_TYPES) {}
