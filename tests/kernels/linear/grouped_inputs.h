// The arguments of one call of grouped_linear, and the same call made an expert at a time.
#pragma once

#include "tests/kernels/linear/quant_inputs.h"

namespace phi::test {

// All its tensors are on the host.
struct GroupedInputs {
  // The op's inputs, where DenseTensor() is one that is absent.
  std::vector<DenseTensor> Tensors() const;
  std::vector<OpAttribute> Attributes() const {
    return {top_k, all.activation, all.bits, all.out_dtype};
  }
  // From each slot's expert. Those of -1 are dropped.
  void Route(const std::vector<int32_t>& ids);
  DenseTensor ResultOn(const DeviceContext& ctx) const;
  // The call of linear, if bits is 0, or of quant_linear that gives the expert's rows.
  QuantInputs OfExpert(int expert) const;

  QuantInputs all;  // the weight and its tables have an axis for the experts
  int top_k;
  DenseTensor offsets{};
  optional<DenseTensor> positions{};
};

// With seeded routing, in which expert 1 has no slot. Without a scheme, the weights are plain.
GroupedInputs RandomGroupedInputs(const Scheme* scheme, DataType dtype, LinearShape shape,
                                  int experts, int top_k, const std::string& activation = "");

// Against float64, with zeros after the last expert's rows.
testing::AssertionResult IsGroupedLinearOf(const DenseTensor& out, const GroupedInputs& in,
                                           int64_t output_step = 1);

}  // namespace phi::test
