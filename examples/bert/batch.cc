#include "batch.h"

#include <algorithm>
#include <cmath>

#include "phi/phi.h"

namespace bert {

Batch::Batch(const Config& config, const std::vector<Text>& texts, bool is_padded)
    : is_padded(is_padded), count(static_cast<int64_t>(texts.size())) {
  for (const Text& text : texts) {
    longest = std::max(longest, static_cast<int64_t>(text.size()));
    for (const int32_t id : text) {
      PADDLE_ENFORCE(0 <= id && id < config.vocabulary,
                     "there is no token %d: config.json has a vocab_size of %d", id,
                     config.vocabulary);
    }
  }
  PADDLE_ENFORCE(longest > 0, "a batch must have a token");
  PADDLE_ENFORCE(longest <= config.positions, "a text has %d tokens, but the model takes %d",
                 longest, config.positions);
  PADDLE_ENFORCE(count * longest <= INT32_MAX, "a batch must have fewer than 2^31 tokens");

  const auto append = [&](const Text& ids, float bias) {
    for (size_t i = 0; i < ids.size(); ++i) {
      words.push_back(ids[i]);
      positions.push_back(static_cast<int32_t>(i));
      key_bias.push_back(bias);
    }
    offsets.push_back(static_cast<int32_t>(tokens()));
  };
  for (const Text& text : texts) {
    append(text, 0);
    if (is_padded) append(Text(longest - text.size()), -INFINITY);
  }
}

}  // namespace bert
