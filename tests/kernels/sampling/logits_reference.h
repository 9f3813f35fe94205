// The ops on logits, by sorting and in float64. It shares nothing with the kernels but Philox.
#pragma once

#include <cstdint>
#include <ostream>

#include "tests/kernels/sampling/reference.h"

namespace phi::test {

struct Request {
  float temperature = 1;
  int32_t top_k = 0;
  float top_p = 1;
  float min_p = 0;
};

std::ostream& operator<<(std::ostream& out, const Request& request);

// These take a row whose largest logit is finite.

// Each token's chance, from the definition of the op.
Row Chances(const Row& logits, const Request& request);
// Whether a rounding error could move a token in or out of those that are kept.
bool IsBorderline(const Row& logits, const Request& request);
// The token that docs/ops/logits.md prescribes at offset 0, but for the rounding of the weights.
int FollowLogitsProcedure(const Row& logits, const Request& request, int64_t seed);
Row LogSoftmax(const Row& logits);

struct Penalty {
  float repetition = 1;
  float presence = 0;
  float frequency = 0;
};

// penalize_logits, token by token of the vocabulary. Each step is rounded to float32.
Row Penalized(Row logits, const std::vector<int64_t>& history, size_t prompt_length,
              const Penalty& penalty);

}  // namespace phi::test
