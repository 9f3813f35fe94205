#include "split.h"

#include <algorithm>

#include "phi/phi.h"

namespace llm {
namespace {

constexpr int64_t kVector = 8;  // rows of so many 16-bit values stay aligned

int64_t DivUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

Share HeadsOf(const Config& c, int rank, int ranks) {
  const auto suits = [&](int64_t count) {
    return c.heads % count == 0 && (c.key_heads % count == 0 || count % c.key_heads == 0);
  };
  std::vector<std::string> counts;
  for (int count = 1; count <= kMostRanks; ++count) {
    if (suits(count)) counts.push_back(std::to_string(count));
  }
  PADDLE_ENFORCE(suits(ranks), "%d ranks cannot share %d heads on %d key heads; these can: %s",
                 ranks, c.heads, c.key_heads, phi::JoinWithCommas(counts));
  return {c.heads, c.heads / ranks * rank, c.heads / ranks};
}

// As evenly as whole units allow.
Share ShareOf(const char* what, int64_t all, int64_t unit, int rank, int ranks) {
  const int64_t units = DivUp(all, unit);
  PADDLE_ENFORCE(units >= ranks, "%d ranks cannot share %d %s, which go in groups of %d", ranks,
                 all, what, unit);
  const auto begin_of = [&](int number) { return std::min(units * number / ranks * unit, all); };
  return {all, begin_of(rank), begin_of(rank + 1) - begin_of(rank)};
}

Share InnerWidthOf(const Config& c, int rank, int ranks) {
  const std::vector<bool>& has_experts = c.experts.in_layer;
  if (std::count(has_experts.begin(), has_experts.end(), false) == 0) return 0;
  const int64_t unit =
      c.scheme.files == Scheme::Files::kE4m3 ? 128 : std::max(c.scheme.group, kVector);
  return ShareOf("inner values", c.inner_width, unit, rank, ranks);
}

int64_t PaddedWords(int64_t words, int ranks) {
  const int64_t least = DivUp(words, ranks), aligned = DivUp(least, kVector) * kVector;
  PADDLE_ENFORCE((ranks - 1) * least < words, "%d ranks cannot share a vocabulary of only %d",
                 ranks, words);
  return ranks > 1 && (ranks - 1) * aligned < words ? aligned : least;
}

}  // namespace

Split::Split(const Config& c, int rank, int ranks)
    : ranks(ranks),
      heads(HeadsOf(c, rank, ranks)),
      key_heads(c.key_heads, c.key_heads * rank / ranks, DivUp(c.key_heads, ranks)),
      inner_width(InnerWidthOf(c, rank, ranks)),
      experts(c.experts.count > 0 ? ShareOf("experts", c.experts.count, 1, rank, ranks) : 0),
      padded_words(PaddedWords(c.vocabulary, ranks)),
      words(c.vocabulary, rank * padded_words,
            std::min(padded_words, c.vocabulary - rank * padded_words)) {}

}  // namespace llm
