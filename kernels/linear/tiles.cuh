// Which tiles a resident block takes.
#pragma once

#include "kernels/linear/epilogue.cuh"
#include "kernels/linear/layout.h"

namespace phi::linear {

// Where each expert's rows and its tiles of tokens start, and where they all end. It is in shared
// memory.
struct ExpertTable {
  // The last whose tiles start at or before this one.
  __device__ int OwnerOf(uint32_t token_tile) const {
    int expert = 0;
#pragma unroll 1
    for (int step = 1 << kps::Log2(experts); step > 0; step /= 2) {
      if (expert + step < experts && first_tiles[expert + step] <= token_tile) expert += step;
    }
    return expert;
  }

  int experts = 0;           // none for a plain product
  uint32_t token_tiles = 0;  // of them all
  const int* first_rows = nullptr;
  const uint32_t* first_tiles = nullptr;
};

// Each role has its own, and goes through the same tiles in the same order.
template <typename T>
class Tiles {
 public:
  __device__ Tiles(const Outputs<T>& p, const Tiling& tiling, ExpertTable table = {})
      : p_(p), tiling_(tiling), table_(table), number_(InClusters(blockIdx.x)) {
    Find();
  }

  __device__ bool HasMore() const {
    return number_ < (table_.experts > 0 ? table_.token_tiles * tiling_.order.output_tiles()
                                         : tiling_.order.count());
  }
  __device__ const Tile& operator*() const { return tile_; }
  __device__ void operator++() {
    number_ += InClusters(gridDim.x);
    Find();
  }

  // The block's place in its cluster.
  __device__ TileIndex place() const {
    const Cluster& cluster = tiling_.cluster;
    const int rank = static_cast<int>(blockIdx.x) & (cluster.size() - 1);
    return {rank & ((1 << cluster.outputs_shift) - 1), rank >> cluster.outputs_shift};
  }

 private:
  __device__ uint32_t InClusters(uint32_t blocks) const {
    return blocks >> (tiling_.cluster.outputs_shift + tiling_.cluster.tokens_shift);
  }

  __device__ void Find() {
    if (!HasMore()) return;
    if (table_.experts == 0) return Take(tiling_.order[number_], 0, p_.tokens, tiling_.tokens, 0);
    // An expert's tokens count first, so that blocks which run together share its weights in L2.
    const uint32_t output_tiles = tiling_.order.output_tiles();
    const int expert = table_.OwnerOf(number_ / output_tiles);
    const uint32_t first = table_.first_tiles[expert], own = table_.first_tiles[expert + 1] - first;
    const uint32_t rest = number_ - first * output_tiles;
    const int first_row = table_.first_rows[expert], end_row = table_.first_rows[expert + 1];
    // Its tiles share its rows evenly, so that they also keep pace.
    Take({static_cast<int>(rest / own), static_cast<int>(rest % own)}, first_row, end_row,
         static_cast<int>(numeric::DivUp<uint32_t>(end_row - first_row, own)), expert);
  }

  __device__ void Take(TileIndex index, int first_row, int end_row, int tokens, int expert) {
    const Tiling& t = tiling_;
    const int first =
        ((index.of_outputs << t.cluster.outputs_shift) + place().of_outputs) * t.outputs;
    const int token =
        first_row + ((index.of_tokens << t.cluster.tokens_shift) + place().of_tokens) * tokens;
    // The last tile steps back over the one before it, so that all its weights exist. In a cluster
    // a tile may lie wholly past the end: it runs for the others' multicasts, and stores nothing.
    tile_ = {token, min(token + tokens, end_row),       max(min(first, p_.outputs - t.outputs), 0),
             first, min(first + t.outputs, p_.outputs), expert};
  }

  const Outputs<T>& p_;
  const Tiling& tiling_;
  ExpertTable table_;
  uint32_t number_;
  Tile tile_;
};

}  // namespace phi::linear
