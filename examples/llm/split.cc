#include "split.h"

#include <algorithm>

#include "phi/phi.h"

namespace llm {
namespace {

bool HasDenseLayers(const Config& c) {
  return std::count(c.experts.in_layer.begin(), c.experts.in_layer.end(), false) > 0;
}

// Rows of a multiple of 16 values stay aligned, even in e4m3.
int64_t InnerUnit(const Config& c, int ranks) {
  return std::max<int64_t>(c.scheme.group, c.inner_width >= 16 * ranks ? 16 : 1);
}

// Empty if nothing stands in the way.
std::string WhatRanksCannotShare(const Config& c, int ranks) {
  if (ranks == 1) return "";
  const int64_t group = c.scheme.group;
  if (c.heads % ranks != 0 || (c.key_heads % ranks != 0 && ranks % c.key_heads != 0))
    return phi::Sprintf("%d heads on %d key heads", c.heads, c.key_heads);
  if (c.scheme.has_act_order) return "weights with act-order";
  if (group > 0 && c.heads / ranks * c.head_size % group != 0)
    return phi::Sprintf("%d heads without cutting a quantisation group of %d", c.heads, group);
  if (HasDenseLayers(c) && DivUp(c.inner_width, InnerUnit(c, ranks)) < ranks)
    return phi::Sprintf("an inner width of %d in groups of %d", c.inner_width, InnerUnit(c, ranks));
  if (c.experts.count > 0 && c.experts.count < ranks)
    return phi::Sprintf("%d experts", c.experts.count);
  if ((ranks - 1) * DivUp(c.vocabulary, ranks) >= c.vocabulary)
    return phi::Sprintf("a vocabulary of only %d", c.vocabulary);
  return "";
}

int Checked(const Config& c, int ranks) {
  std::vector<std::string> counts;
  for (int count = 1; count <= kMostRanks; ++count) {
    if (WhatRanksCannotShare(c, count).empty()) counts.push_back(std::to_string(count));
  }
  const std::string what = WhatRanksCannotShare(c, ranks);
  PADDLE_ENFORCE(what.empty(), "%d ranks cannot share %s; these can: %s", ranks, what,
                 phi::JoinWithCommas(counts));
  return ranks;
}

// As evenly as whole units allow.
Share EvenShare(int64_t all, int64_t unit, int rank, int ranks) {
  const auto begin_of = [&](int number) {
    return std::min(DivUp(all, unit) * number / ranks * unit, all);
  };
  return {all, begin_of(rank), begin_of(rank + 1) - begin_of(rank)};
}

// A multiple of 8 keeps rows of logits aligned, unless it would leave the last rank no words.
int64_t PaddedWords(int64_t words, int ranks) {
  const int64_t least = DivUp(words, ranks), aligned = DivUp(least, 8) * 8;
  return ranks > 1 && (ranks - 1) * aligned < words ? aligned : least;
}

}  // namespace

Split::Split(const Config& c, int rank, int ranks)
    : ranks(Checked(c, ranks)),
      heads(EvenShare(c.heads, 1, rank, ranks)),
      key_heads(c.key_heads, c.key_heads * rank / ranks, DivUp(c.key_heads, ranks)),
      inner_width(EvenShare(c.inner_width, InnerUnit(c, ranks), rank, ranks)),
      experts(EvenShare(c.experts.count, 1, rank, ranks)),
      padded_words(PaddedWords(c.vocabulary, ranks)),
      words(c.vocabulary, rank * padded_words,
            std::min(padded_words, c.vocabulary - rank * padded_words)) {}

}  // namespace llm
