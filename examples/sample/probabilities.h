#pragma once

#include <string>
#include <vector>

#include "phi/phi.h"

namespace sample {

struct Probabilities {
  phi::DenseTensor x;                   // [rows, vocabulary] on the host, float16 or float32
  std::vector<std::string> row_labels;  // one per row
  std::vector<std::string> tokens;      // each token's text, if it is known

  std::string TextOf(int64_t id) const;
};

// The user's own. The last axis is the vocabulary, and all the others are rows.
Probabilities LoadProbabilities(const std::string& path);
// The distilgpt2 data that ships with this program.
Probabilities LoadShippedProbabilities();

}  // namespace sample
