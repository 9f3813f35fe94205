// What one step of the model is given.
#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "phi/phi.h"
#include "request.h"
#include "split.h"

namespace llm {

inline constexpr int64_t kPageSize = 16;
inline int64_t PagesFor(int64_t tokens) { return (tokens + kPageSize - 1) / kPageSize; }

struct Limits {
  int64_t sequences;    // in a step
  int64_t step_tokens;  // over all its sequences
  int64_t pages;        // in the cache
  int64_t context;      // the tokens of one sequence
};

struct Sequence {
  int64_t length() const { return static_cast<int64_t>(tokens.size()); }

  std::vector<int32_t> tokens;  // the prompt, and the reply so far
  std::vector<int32_t> pages;
  int64_t cached = 0;  // tokens whose keys and values are in those pages
  Sampling sampling;
};

// A sequence's next tokens that are not in the cache: one for a decode, or more for a prefill.
struct Chunk {
  const Sequence* sequence;
  int64_t tokens;
};

// Steps of one shape can share a graph. So decodes are padded, to a few shapes.
struct StepShape {
  explicit StepShape(const std::vector<Chunk>& chunks);
  static int64_t PaddedBatch(int64_t sequences);

  bool operator<(const StepShape& other) const {
    return std::tie(sequences, tokens, table_width, has_penalties) <
           std::tie(other.sequences, other.tokens, other.table_width, other.has_penalties);
  }
  bool IsDecode() const { return tokens == sequences; }

  int64_t sequences;
  int64_t tokens = 0;
  int64_t table_width = 1;
  bool has_penalties = false;
};

// They are all views of one buffer, so a step takes one copy. Their addresses follow from the
// shape.
class StepInputs {
 public:
  StepInputs(const phi::DeviceContext& ctx, const Limits& limits, const Share& words);

  void Upload(const std::vector<Chunk>& chunks, const StepShape& shape);

  phi::DenseTensor tokens, positions, slots;                            // for each token
  phi::DenseTensor offsets, lengths, last_tokens, tables;               // for each sequence
  phi::DenseTensor temperatures, top_ks, top_ps, min_ps, seeds, draws;  // the same
  phi::DenseTensor histories, repetitions;  // the same, if the shape has penalties

 private:
  // Adds the values, and then `padding` up to the size of `dims`.
  template <typename T>
  phi::DenseTensor Pack(std::vector<T> values, const phi::DDim& dims, T padding = 0);

  const phi::DeviceContext& ctx_;
  const int64_t context_;
  const Share words_;
  std::vector<uint8_t> host_;
  phi::DenseTensor buffer_;
};

}  // namespace llm
