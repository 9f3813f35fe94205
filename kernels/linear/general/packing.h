// The stored format of packed weights, version 1. docs/ops/quantization.md describes it to users,
// who keep such weights in files: it must never change.
//
// Each row is packed alone, in units of eight little-endian 16-bit words. Field j of word i,
// counted from the low bits, holds the unit's code 8 j + i. The last unit is filled up with zeros.
#pragma once

#include "phi/common/numeric.h"

namespace phi::linear::general {

inline constexpr int kUnitWords = 8;

HOSTDEVICE constexpr int CodesInUnit(int bits) { return kUnitWords * 16 / bits; }
constexpr int64_t PackedBytes(int64_t codes, int bits) {
  return numeric::DivUp(codes, CodesInUnit(bits)) * 2 * kUnitWords;
}

}  // namespace phi::linear::general
