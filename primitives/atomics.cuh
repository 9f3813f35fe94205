// CudaAtomicAdd, Mul, Max and Min, for every arithmetic type. Each returns the old value.
// Floating-point sums taken this way depend on the order of arrival, so libphi's kernels use none.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "phi/primitives/aligned_vector.h"
#include "phi/primitives/functors.h"

namespace phi {
namespace detail {

// The type that CUDA's own atomics take for the integer T.
template <typename T>
using AtomicInteger =
    std::conditional_t<sizeof(T) == 8,
                       std::conditional_t<std::is_signed_v<T>, long long, unsigned long long>,
                       std::conditional_t<std::is_signed_v<T>, int, unsigned>>;

template <typename T>
inline constexpr bool kHasNativeAtomics = std::is_integral_v<T> && sizeof(T) >= 4;

// An element smaller than a word is swapped as part of the aligned word around it.
template <typename T, typename Combine>
__device__ T AtomicBySwap(T* address, T value, Combine combine) {
  using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  using Elements = AlignedVector<T, sizeof(T) < 4 ? 4 / sizeof(T) : 1>;
  const int place = reinterpret_cast<uintptr_t>(address) % sizeof(Word) / sizeof(T);
  auto* word = reinterpret_cast<Word*>(address - place);
  for (Word seen = *static_cast<volatile Word*>(word);;) {
    const Word expected = seen;
    auto elements = BitCast<Elements>(expected);
    const T old = elements[place];
    elements[place] = combine(old, value);
    seen = atomicCAS(word, expected, BitCast<Word>(elements));
    if (seen == expected) return old;
  }
}

}  // namespace detail

// The address alone picks T, so the value may be a literal of another type.
template <typename T>
__device__ T CudaAtomicAdd(T* address, std::common_type_t<T> value) {
  if constexpr (std::is_floating_point_v<T>) {
    return atomicAdd(address, value);
  } else if constexpr (detail::kHasNativeAtomics<T>) {
    using Word = std::make_unsigned_t<detail::AtomicInteger<T>>;
    return static_cast<T>(atomicAdd(reinterpret_cast<Word*>(address), static_cast<Word>(value)));
  } else if constexpr (std::is_same_v<T, float16>) {
    asm volatile("atom.add.noftz.f16 %0, [%1], %0;" : "+h"(value.x) : "l"(address) : "memory");
    return value;
  } else {
    return detail::AtomicBySwap(address, value, kps::AddFunctor<T>());
  }
}

template <typename T>
__device__ T CudaAtomicMul(T* address, std::common_type_t<T> value) {
  return detail::AtomicBySwap(address, value, kps::MulFunctor<T>());
}

template <typename T>
__device__ T CudaAtomicMax(T* address, std::common_type_t<T> value) {
  if constexpr (detail::kHasNativeAtomics<T>) {
    using Integer = detail::AtomicInteger<T>;
    return atomicMax(reinterpret_cast<Integer*>(address), static_cast<Integer>(value));
  } else {
    return detail::AtomicBySwap(address, value, kps::MaxFunctor<T>());
  }
}

template <typename T>
__device__ T CudaAtomicMin(T* address, std::common_type_t<T> value) {
  if constexpr (detail::kHasNativeAtomics<T>) {
    using Integer = detail::AtomicInteger<T>;
    return atomicMin(reinterpret_cast<Integer*>(address), static_cast<Integer>(value));
  } else {
    return detail::AtomicBySwap(address, value, kps::MinFunctor<T>());
  }
}

// Adds to base[index], of `numel` elements. A float16 goes as one half of a pair where its
// neighbour exists, which the hardware does without a retry loop.
template <typename T>
__device__ void fastAtomicAdd(T* base, size_t index, [[maybe_unused]] size_t numel,
                              std::common_type_t<T> value) {
  if constexpr (std::is_same_v<T, float16>) {
    const bool is_low = kps::IsAligned(base + index, 4);
    if (is_low ? index + 1 < numel : index > 0) {
      constexpr uint32_t kMinusZero = 0x8000;  // leaves the neighbour as it is, even a -0
      const uint32_t pair = is_low ? kMinusZero << 16 | value.x : value.x << 16 | kMinusZero;
      asm volatile("red.add.noftz.f16x2 [%0], %1;" ::"l"(base + index - (is_low ? 0 : 1)), "r"(pair)
                   : "memory");
      return;
    }
  }
  CudaAtomicAdd(base + index, value);
}

}  // namespace phi
