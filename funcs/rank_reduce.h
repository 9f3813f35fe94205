// Reduces the ranks' values in the order of the ranks, and rounds once.
//
// Internal header: its names are not part of the API.
#pragma once

#include "phi/funcs/for_range.h"
#include "phi/funcs/rank_exchange.h"
#include "phi/primitives/functors.h"
#include "phi/primitives/vector_access.h"
#include "phi/primitives/vector_convert.h"

namespace phi::funcs {
namespace detail {

// ForRange calls it for each kWidth elements.
template <typename T, int kWidth>
struct ReduceCopies {
  using Number = std::conditional_t<std::is_integral_v<T>, T, numeric::Wide<T>>;
  static constexpr int kAtOnce = 4;

  HOSTDEVICE void operator()(size_t i) const {
    AlignedVector<Number, kWidth> results{};
    for (int first = 0; first < ranks; first += kAtOnce) {
      kps::PackedVector<T, kWidth> loaded[kAtOnce] = {};
      PHI_UNROLL
      for (int j = 0; j < kAtOnce; ++j) {
        if (first + j < ranks)
          loaded[j] = kps::ReadData<kWidth>(copies + (first + j) * stride + i * kWidth);
      }
      PHI_UNROLL
      for (int j = 0; j < kAtOnce; ++j) {
        const auto values = kps::ConvertVector<Number>(loaded[j].Unpack());
        if (first + j == 0) {
          results = values;
        } else if (first + j < ranks) {
          for (int k = 0; k < kWidth; ++k) results[k] = Combine(results[k], values[k]);
        }
      }
    }
    if (type == ReduceType::kRedAvg) {
      for (int k = 0; k < kWidth; ++k) results[k] /= static_cast<Number>(ranks);
    }
    kps::WriteData(out + i * kWidth, kps::ConvertVector<T>(results));
  }

  HOSTDEVICE Number Combine(Number a, Number b) const {
    if (type == ReduceType::kRedSum || type == ReduceType::kRedAvg)
      return kps::AddFunctor<Number>()(a, b);
    if (type == ReduceType::kRedProd) return kps::MulFunctor<Number>()(a, b);
    return type == ReduceType::kRedMax || type == ReduceType::kRedAny
               ? kps::MaxFunctor<Number>()(a, b)
               : kps::MinFunctor<Number>()(a, b);
  }

  const T* copies;
  int64_t stride;
  int ranks;
  ReduceType type;
  T* out;
};

}  // namespace detail

// x and out are contiguous, and may be the same.
template <typename T, typename Context>
void ReduceOverRanks(const Context& ctx, RankExchange& exchange, ReduceType type, const T* x,
                     T* out) {
  const RankCopies copies = exchange.Collect(x);
  const size_t first = exchange.own_begin() / sizeof(T), count = exchange.own_bytes() / sizeof(T);
  T* own = out + first;
  const auto stride = static_cast<int64_t>(copies.pitch / sizeof(T));
  const auto run = [&](auto width) {
    constexpr int kCount = decltype(width)::value;
    ForRange(ctx, count / kCount)(detail::ReduceCopies<T, kCount>{
        static_cast<const T*>(copies.first), stride, copies.count, type, own});
  };
  constexpr int kWidth = kps::kVectorWidth<T>;
  if ((count | stride) % kWidth == 0 && kps::IsAligned(own) && kps::IsAligned(copies.first)) {
    run(std::integral_constant<int, kWidth>());
  } else {
    run(std::integral_constant<int, 1>());
  }
  exchange.Share(out);
}

}  // namespace phi::funcs
