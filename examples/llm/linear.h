// A weight as the products take it, and the codes that a quantised one is made from.
#pragma once

#include <vector>

#include "phi/phi.h"
#include "split.h"

namespace llm {

struct Linear {
  phi::DenseTensor weight;  // [outputs, inputs], or packed; experts add an axis in front
  phi::optional<phi::DenseTensor> bias{};
  int bits = 0;  // 0 unless it is quantised
  phi::optional<phi::DenseTensor> scales{}, zeros{}, permutation{};
  Activations activations = Activations::kUnquantized;
};

// A quantised weight on the host, in the one form that every file is read into.
struct Codes {
  int64_t outputs() const { return static_cast<int64_t>(codes.size()) / inputs; }
  // Keeps only these outputs and inputs.
  void Keep(const Share& rows, const Share& columns);
  // Puts more outputs below its own.
  void Append(const Codes& more);

  int64_t inputs;
  int bits;
  bool is_e4m3;
  int64_t group;                                       // the inputs that share a scale
  std::vector<uint8_t> codes;                          // [outputs, inputs]
  std::vector<float> scales{};                         // [outputs, groups]
  phi::DataType scale_dtype = phi::DataType::FLOAT32;  // which holds them exactly
  std::vector<uint8_t> zeros{};                        // like the scales
  // With act-order, the input that each column of the codes belongs to.
  std::vector<int32_t> permutation{};
};

Linear Upload(const phi::DeviceContext& ctx, const Codes& codes, Activations activations);

}  // namespace llm
