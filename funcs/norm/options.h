// A bit for each option of a call. A kernel tests them as `has & kBias`. Where they are known at
// compile time, those branches cost nothing.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

#include "phi/funcs/rows/cursor.h"
#include "phi/funcs/rows/layout.h"

namespace phi::funcs::norm {

using Options = uint32_t;

// As a template argument: the kernel reads the options from its own arguments.
inline constexpr Options kRuntimeOptions = ~Options{0};

// A layer norm, and not an RMS norm.
inline constexpr Options kSubtractsMean = 1 << 0;

// What is added to x before it is normalised.
inline constexpr Options kBias = 1 << 1;
inline constexpr Options kResidual = 1 << 2;
// That sum is rounded to T, so that the norm is that of what residual_out holds.
inline constexpr Options kRoundsSum = 1 << 3;
inline constexpr Options kWritesSum = 1 << 4;
inline constexpr Options kStopsAtSum = 1 << 5;

// The norm's own weight and bias: as 16-bit T, or in the type that T is computed in.
inline constexpr Options kNarrowWeight = 1 << 6;
inline constexpr Options kWideWeight = 1 << 7;
inline constexpr Options kNarrowShift = 1 << 8;
inline constexpr Options kWideShift = 1 << 9;

inline constexpr Options kQuantizes = 1 << 10;
// The quantiser's scale is fitted to each row.
inline constexpr Options kFitsScale = 1 << 11;

// Some tensor has two strides.
inline constexpr Options kRowGroups = 1 << 12;
// The embedding tables are not three, one is empty, some size passes 31 bits, or their addresses
// are in device memory.
inline constexpr Options kAnyTables = 1 << 13;

constexpr Options When(bool holds, Options options) { return holds ? options : 0; }

template <typename T>
Options GroupsOf(const Rows<T>& rows) {
  return When(rows.layout.jump != 0, kRowGroups);
}

template <typename T>
HOSTDEVICE T* RowOf(const Rows<T>& rows, int64_t index, Options has) {
  return has & kRowGroups ? rows[index] : rows.data + index * rows.layout.stride;
}

// What a loader returns.
template <typename Values>
struct LoadedRow {
  Values values;  // a function of a cursor, which gives zeros past the row's end
  bool is_void;   // the row is to come out as zeros
};

}  // namespace phi::funcs::norm
