#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <vector>

namespace llm {

// The first five are sample_logits'.
struct Sampling {
  float temperature = 0;
  int32_t top_k = 0;
  float top_p = 1;
  float min_p = 0;
  int64_t seed = 0;
  float repetition_penalty = 1;
};

struct Request {
  std::vector<int32_t> prompt;
  std::vector<int32_t> stop_tokens;
  int64_t most_tokens = 0;  // of the reply
  Sampling sampling;
};

// Throws, naming the cause, for a request that is not as `llm --help` says.
Request ParseRequest(const nlohmann::json& object, int64_t vocabulary);

}  // namespace llm
