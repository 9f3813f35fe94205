// The arguments of one call of linear.
#pragma once

#include <string>
#include <vector>

#include "phi/phi.h"

namespace phi::test {

struct LinearInputs {
  LinearInputs On(const DeviceContext& ctx) const;
  std::vector<OpInput> Tensors() const { return {x, weight, bias, residual}; }
  std::vector<OpAttribute> Attributes() const { return {activation, alpha, out_dtype}; }
  DataType OutDtype() const { return out_dtype == DataType::UNDEFINED ? x.dtype() : out_dtype; }

  // The tensors are in the context's memory.
  void Run(const DeviceContext& ctx, DenseTensor* out) const;
  // The tensors and the result are on the host.
  DenseTensor ResultOn(const DeviceContext& ctx) const;

  DenseTensor x;
  DenseTensor weight;
  optional<DenseTensor> bias{};
  optional<DenseTensor> residual{};
  std::string activation{};
  float alpha = 1;
  DataType out_dtype = DataType::UNDEFINED;
};

struct LinearShape {
  int64_t tokens;
  int64_t outputs;
  int64_t depth;
};

inline bool HasGates(const std::string& activation) {
  return activation == "swiglu" || activation == "geglu_tanh";
}

// Seeded values within +-bound, on the host.
DenseTensor Noise(DataType dtype, const DDim& dims, uint32_t seed, double bound);

// On the host, with a bias and a residual. The sums spread over the bends of the activations.
LinearInputs RandomLinearInputs(DataType dtype, LinearShape shape,
                                const std::string& activation = "");

}  // namespace phi::test
