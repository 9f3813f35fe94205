#pragma once

#include <cstdint>
#include <vector>

#include "config.h"

namespace bert {

using Text = std::vector<int32_t>;  // token ids

// Texts laid end to end, each after padding to the longest or with no padding at all.
struct Batch {
  // Throws if there is no token, or the model cannot take one.
  Batch(const Config& config, const std::vector<Text>& texts, bool is_padded);

  int64_t tokens() const { return static_cast<int64_t>(words.size()); }
  // The segment of `offsets` that holds a text.
  int64_t SegmentOf(int64_t text) const { return is_padded ? 2 * text : text; }

  bool is_padded;
  int64_t count;
  int64_t longest = 0;
  std::vector<int32_t> words;
  std::vector<int32_t> positions;
  std::vector<float> key_bias;      // 0 for a token, and -inf for padding
  std::vector<int32_t> offsets{0};  // a text's padding is a segment too
};

}  // namespace bert
