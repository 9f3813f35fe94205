// The rotary embedding's angles. The kernel takes them as a table, so all scaling rules are here.
#pragma once

#include <cstdint>
#include <vector>

#include "settings.h"

namespace llm {

struct Rope {
  // Of a whole config.json. Throws for a scaling that it does not know.
  Rope(const example::Settings& config, int64_t head_size, double usual_theta);

  // [positions, head size]: each position's cosines, and then its sines.
  std::vector<float> Table(int64_t rows) const;

  std::vector<double> frequencies;  // of each pair, in radians for each position
  double magnitude = 1;
  int64_t positions;  // that the model is meant for
};

}  // namespace llm
