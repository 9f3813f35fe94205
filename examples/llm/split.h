// What each rank has of a model. Q, K, V, the gates and the ups are cut by their outputs, and the
// products after them by their inputs. So each half of a layer ends in one sum over the ranks.
#pragma once

#include "config.h"

namespace llm {

inline constexpr int kMostRanks = 64;

inline int64_t DivUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// A rank's part of an axis.
struct Share {
  Share(int64_t all) : Share(all, 0, all) {}  // NOLINT(google-explicit-constructor): it is whole
  Share(int64_t all, int64_t begin, int64_t size) : all(all), begin(begin), size(size) {}

  bool is_whole() const { return size == all; }
  int64_t end() const { return begin + size; }
  Share operator*(int64_t each) const { return {all * each, begin * each, size * each}; }

  int64_t all, begin, size;
};

struct Split {
  // Throws, naming the cause, if the model cannot have so many ranks.
  Split(const Config& config, int rank, int ranks);

  int ranks;
  Share heads;
  Share key_heads;  // if there are fewer than ranks, neighbours have the same one
  Share inner_width;
  Share experts;
  int64_t padded_words;  // of each rank, so that their logits can be gathered
  Share words;
};

}  // namespace llm
