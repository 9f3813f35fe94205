// Quantises 16-bit weights as they load.
#pragma once

#include <string>

#include "linear.h"

namespace llm {

// What --quantize names.
enum class Rounding : uint8_t { kNone, kInt4, kInt8, kFp8 };
Rounding RoundingNamed(const std::string& name);
// Rounds a 16-bit [outputs, inputs] to the nearest codes.
Linear Quantize(const phi::DeviceContext& ctx, const phi::DenseTensor& weight, Rounding rounding);

}  // namespace llm
