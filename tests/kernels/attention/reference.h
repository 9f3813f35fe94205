// Attention in float64, one query at a time. It shares no code with the kernels.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "phi/phi.h"

namespace phi::test {

inline constexpr DataType kAttentionDataTypes[] = {DataType::FLOAT32, DataType::FLOAT16,
                                                   DataType::BFLOAT16};

// Contiguous host tensors: [B, S, N, H], or [tokens, N, H] with offsets.
struct AttentionInputs {
  // Random values, in tensors of these shapes.
  AttentionInputs(DataType dtype, const DDim& q_dims, const DDim& k_dims);
  AttentionInputs(DenseTensor queries, DenseTensor keys, DenseTensor values);

  DenseTensor q;
  DenseTensor k;
  DenseTensor v;
  double scale;
  optional<DenseTensor> bias{};
  bool causal = false;
  int window = 0;
  float soft_cap = 0;
  std::vector<int32_t> q_offsets{};
  std::vector<int32_t> k_offsets{};
};

// The log-sum-exps are checked too, if they are given.
testing::AssertionResult IsAttention(const DenseTensor& out, const AttentionInputs& inputs,
                                     const DenseTensor* lse = nullptr);

// multihead_matmul's input, w and bias, with values so coarse that the projection is exact.
std::vector<DenseTensor> ExactProjection(DataType dtype, int64_t batch, int64_t length,
                                         int64_t width);
AttentionInputs Project(const std::vector<DenseTensor>& input_w_bias, int heads, double scale);

DenseTensor OffsetsTensor(const std::vector<int32_t>& offsets);

}  // namespace phi::test
