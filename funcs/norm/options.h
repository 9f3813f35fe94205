#pragma once

#include "phi/funcs/norm/row_norm.h"
#include "phi/funcs/rows/layout.h"

namespace phi::norm {

using funcs::Features;
using funcs::kSubtractsMean;

inline constexpr Features kBias = kSubtractsMean << 1;
inline constexpr Features kResidual = kSubtractsMean << 2;
// To T, so that the norm is that of what residual_out holds.
inline constexpr Features kRoundsSum = kSubtractsMean << 3;
inline constexpr Features kWritesSum = kSubtractsMean << 4;
inline constexpr Features kStopsAtSum = kSubtractsMean << 5;
// The norm's own weight and bias: as 16-bit T, or in the type that T is computed in.
inline constexpr Features kNarrowWeight = kSubtractsMean << 6;
inline constexpr Features kWideWeight = kSubtractsMean << 7;
inline constexpr Features kNarrowShift = kSubtractsMean << 8;
inline constexpr Features kWideShift = kSubtractsMean << 9;
inline constexpr Features kQuantizes = kSubtractsMean << 10;
inline constexpr Features kFitsScale = kSubtractsMean << 11;
// Some tensor has two strides.
inline constexpr Features kRowGroups = kSubtractsMean << 12;
// The tables are not three, one is empty, some size passes 31 bits, or their addresses are in
// device memory.
inline constexpr Features kAnyTables = kSubtractsMean << 13;

constexpr Features When(bool holds, Features features) { return holds ? features : 0; }

template <typename T>
Features GroupsOf(const funcs::Rows<T>& rows) {
  return When(rows.layout.jump != 0, kRowGroups);
}

template <typename T>
HOSTDEVICE T* RowOf(const funcs::Rows<T>& rows, int64_t index, Features has) {
  return has & kRowGroups ? rows[index] : rows.data + index * rows.layout.stride;
}

}  // namespace phi::norm
