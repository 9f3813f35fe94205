// The procedure that defines which token a row and its random bits give, on every backend.
//
// It sorts nothing. It draws a candidate in proportion to mass, and keeps it if the tokens ahead of
// it total less than p. Otherwise the nucleus lies among those tokens, and it draws again from
// them. That takes about 1 + ln(1 / p) rounds. The manual states it in full.
//
// A backend supplies the Pool: the tokens of a row that precede a cut.
//   Mass mass()                       their total.
//   Candidate Find(Mass target)       the token at `target` when they are laid out by index.
//   bool Narrow(Token cut, Mass cut_mass, Mass at_least)
//       moves the cut forward, unless that leaves less than `at_least`: then it changes nothing and
//       returns false. `cut_mass` is that of the pool's token at the cut, or 0; it is only a hint.
//   Mass MassOf(Token token)          the mass that any token would have.
//   Token Best()                      the first token of the whole row, whatever the cut.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/sampling/common/token.h"
#include "phi/primitives/philox.h"

namespace phi::sampling {

// After this many, bisection finds the edge of the nucleus, which bounds the passes over a row.
inline constexpr int kMaxRejections = 24;
// Each round takes half a Philox block, and a row owns kBlocksPerRow of its call's stream.
inline constexpr int kBlocksPerRow = 16;
static_assert(kMaxRejections + 1 <= 2 * kBlocksPerRow);

struct Candidate {
  Token token;
  Mass offset;  // how far into the token's own mass the target fell
};

// It is the procedure's bits_for.
struct RowRandomness {
  kps::RandomStream stream;
  uint64_t row;

  HOSTDEVICE kps::Bits128 Block(int block) const {
    return stream.Block(row * kBlocksPerRow + block);
  }
  HOSTDEVICE uint64_t operator()(int round) const {
    const kps::Bits128 bits = Block(round / 2);
    return round % 2 == 0 ? bits.low : bits.high;
  }
};

// What a row with nothing to choose gives. No other result is NaN.
HOSTDEVICE inline Token Unusable() { return {NAN, 0}; }

// A token is in the nucleus if those ahead of it total less than this. For p > 0.
HOSTDEVICE inline Mass LimitOf(float p) {
  return p < 1 ? static_cast<Mass>(ceilf(p * kMassOfOne)) : ~Mass{0};
}

// Narrows the pool to the tokens ahead of the nucleus's last one, and returns that one. The pool is
// cut at `outside`, and has a mass of at least `limit`.
template <typename Pool>
HOSTDEVICE Token NarrowToEdge(Pool& pool, Token outside, Mass limit) {
  uint64_t heavy = outside.Key();  // the tokens ahead of this key reach the limit
  uint64_t light = Token{INFINITY, 0}.Key();
  // One call of Narrow serves the last step too, since each is a long stretch of GPU code.
  for (;;) {
    const uint64_t middle = light - (light - heavy) / 2;
    const bool is_heavy = pool.Narrow(Token::CutAt(middle), 0, middle == light ? 0 : limit);
    if (middle == light) return Token::FromKey(light);
    (is_heavy ? heavy : light) = middle;
  }
}

// From a pool that has mass. bits_for(round) gives 64 random bits.
template <typename Pool, typename RandomBits>
HOSTDEVICE Token DrawFromNucleus(Pool& pool, Mass limit, bool truncated, RandomBits bits_for) {
  Token edge = Unusable();  // the last rejected token
  Mass edge_weight = 0;     // above 0 once the pool and `edge` are exactly the nucleus
  for (int round = 0;; ++round) {
    const Mass target = kps::UniformBelow(bits_for(round), pool.mass() + edge_weight);
    if (target >= pool.mass()) return edge;
    const Candidate candidate = pool.Find(target);
    if (edge_weight > 0) return candidate.token;

    // Truncation also rejects the part of the last token's mass that lies past the limit.
    const Mass too_much = !truncated                 ? limit
                          : limit > candidate.offset ? limit - candidate.offset
                                                     : 0;
    if (!pool.Narrow(candidate.token, pool.MassOf(candidate.token), too_much)) {
      return candidate.token;
    }
    edge = candidate.token;
    if (pool.mass() >= limit && round + 1 == kMaxRejections) edge = NarrowToEdge(pool, edge, limit);
    if (pool.mass() < limit) edge_weight = truncated ? limit - pool.mass() : pool.MassOf(edge);
  }
}

// For probabilities. The pool starts as the tokens that reach the threshold.
template <typename Pool, typename RandomBits>
HOSTDEVICE Token SampleNucleus(Pool& pool, float p, bool truncated, RandomBits bits_for) {
  if (std::isnan(p)) return Unusable();
  if (p <= 0 || pool.mass() == 0) {
    const Token best = pool.Best();
    return (p <= 0 ? !std::isnan(best.value) : MassOf(best.value) > 0) ? best : Unusable();
  }
  return DrawFromNucleus(pool, LimitOf(p), truncated, bits_for);
}

}  // namespace phi::sampling
