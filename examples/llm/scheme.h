// How a checkpoint's weights are quantised, from config.json's quantization_config.
#pragma once

#include <cstdint>

#include "settings.h"

namespace llm {

// What a product is given: 16-bit rows, or e4m3 with a scale for each row or for each 128 inputs.
enum class Activations : uint8_t { kUnquantized, kE4m3Rows, kE4m3Groups };

struct Scheme {
  enum class Files : uint8_t { kUnquantized, kGptq, kGptqV2, kAwq, kPacked, kE4m3 };

  Files files = Files::kUnquantized;
  int bits = 8;
  int64_t group = 0;  // the inputs that share a scale; 0 for a whole row
  bool is_symmetric = true;
  Activations activations = Activations::kUnquantized;
  bool has_act_order = false;
};

// Throws, naming it, for a scheme that is not supported.
Scheme SchemeOf(const example::Settings& config);

}  // namespace llm
