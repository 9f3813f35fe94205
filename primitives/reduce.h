// Reduce over one thread's registers, on both backends. reduce.cuh has the forms that threads
// share.
#pragma once

#include <cstdint>

#include "phi/common/macros.h"

namespace phi::kps {

// The order in which values are combined. It decides the last bits of a floating-point sum, so it
// is always the caller's choice. For a, b, c and d:
enum class Order : uint8_t {
  kSerial,  // ((a + b) + c) + d
  kHalves,  // (a + c) + (b + d)
  kPairs,   // (a + b) + (c + d)
};

template <Order kOrder = Order::kSerial, typename T, int N, typename Reducer>
HOSTDEVICE PHI_ALWAYS_INLINE T Reduce(const T (&values)[N], Reducer reducer) {
  T partial[N];
  PHI_UNROLL
  for (int i = 0; i < N; ++i) partial[i] = values[i];
  if constexpr (kOrder == Order::kSerial) {
    PHI_UNROLL
    for (int i = 1; i < N; ++i) partial[0] = reducer(partial[0], partial[i]);
  } else if constexpr (kOrder == Order::kHalves) {
    static_assert((N & (N - 1)) == 0, "Order::kHalves takes a power of two values");
    PHI_UNROLL
    for (int half = N / 2; half > 0; half /= 2) {
      PHI_UNROLL
      for (int i = 0; i < half; ++i) partial[i] = reducer(partial[i], partial[i + half]);
    }
  } else {
    PHI_UNROLL
    for (int step = 1; step < N; step *= 2) {
      PHI_UNROLL
      for (int i = 0; i + step < N; i += 2 * step)
        partial[i] = reducer(partial[i], partial[i + step]);
    }
  }
  return partial[0];
}

}  // namespace phi::kps
