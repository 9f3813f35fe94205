// Sizes that between them take every path on an H100. tiling_test.cc checks that they still do.
#pragma once

#include <cstdint>
#include <vector>

namespace phi::test {

struct Layer {
  int64_t outputs;
  int64_t depth;
  std::vector<int64_t> batches;  // in tokens
};

// Every shape of tile in both kernels, with a ragged end on each axis.
inline Layer TypicalLayer() {
  return {4104, 840, {2, 8, 9, 33, 65, 130, 300, 600, 2100, 3900, 4200}};
}

inline std::vector<Layer> AwkwardLayers() {
  return {
      // Tiles of few rows, whose ring goes round within one sum.
      {264, 5000, {3, 9, 47, 130, 1100, 2100}},
      // Several tiles for each block, even with few tokens.
      {17000, 136, {5, 9, 33, 65}},
      // Rows that end inside a vector, and gates that TMA cannot pair with their ups.
      {1001, 203, {7, 33, 300, 600, 1100, 2100}},
      // One tile of outputs, so no cluster, and less than one step of depth.
      {8, 8, {4, 70000}},
  };
}

}  // namespace phi::test
