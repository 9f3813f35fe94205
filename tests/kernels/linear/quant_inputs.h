// The arguments of one call of quant_linear, and what they mean.
#pragma once

#include <gtest/gtest.h>

#include "tests/kernels/linear/inputs.h"

namespace phi::test {

inline DenseTensor OrAbsent(const optional<DenseTensor>& tensor) {
  return tensor ? *tensor : DenseTensor();
}

// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): both are plain values.
struct QuantInputs : LinearInputs {
  QuantInputs On(const DeviceContext& ctx) const;
  QuantInputs Tokens(int64_t begin, int64_t end) const;
  std::vector<OpInput> Tensors() const {
    return {x, weight, weight_scale, zeros, permutation, x_scale, bias, residual};
  }
  std::vector<OpAttribute> Attributes() const { return {bits, activation, alpha, out_dtype}; }

  // The tensors are in the context's memory.
  void Run(const DeviceContext& ctx, DenseTensor* out) const;
  // The tensors and the result are on the host.
  DenseTensor ResultOn(const DeviceContext& ctx) const;

  int bits = 8;
  DenseTensor weight_scale{};
  optional<DenseTensor> zeros{};
  optional<DenseTensor> permutation{};
  optional<DenseTensor> x_scale{};
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

struct Scheme {
  enum Weights : uint8_t { kInt4, kInt8, kE4m3 };
  enum Tokens : uint8_t { k16Bits, kE4m3Rows, kE4m3Groups };
  // In place of a group's size.
  static constexpr int kTensor = -2, kChannel = -1, kBlocks = 0;

  const char* name;
  Weights weights;
  int group;
  DataType scale_dtype;
  bool has_zeros = false;
  bool has_act_order = false;
  Tokens tokens = k16Bits;
};

// Between them they have every option.
const std::vector<Scheme>& Schemes();
const Scheme& SchemeNamed(const std::string& name);

// On the host, with a bias and a residual, for a result in `dtype`. Some scales are negative.
QuantInputs RandomQuantInputs(const Scheme& scheme, DataType dtype, LinearShape shape,
                              const std::string& activation = "");

// As the manual describes the format. Both are on the host.
DenseTensor PackedByHand(const DenseTensor& codes, int bits);

// IsLinearOf, with the weights and x dequantised in float64.
testing::AssertionResult IsQuantLinearOf(const DenseTensor& out, const QuantInputs& in,
                                         int64_t output_step = 1);

// For an x of two axes.
testing::AssertionResult IsDynamicQuantOf(const DenseTensor& out, const DenseTensor& scale,
                                          const DenseTensor& x, int group_size);

}  // namespace phi::test
