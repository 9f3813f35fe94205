// What logits and their settings mean. All that bears on a token is made of IEEE operations in a
// fixed order, so every backend agrees on it.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "kernels/sampling/common/nucleus.h"

namespace phi::sampling {

// exp((logit - best) / temperature), or too little to have mass. The best token has exactly 1.
class LogitWeights {
 public:
  static constexpr bool kAreCostly = true;

  // `best` is finite, and the temperature at least FLT_MIN.
  HOSTDEVICE LogitWeights(float best, float temperature)
      : best_(best), scale_(1.44269504F / temperature) {}

  HOSTDEVICE float operator()(float logit, bool is_kept = true) const {
    constexpr float kMassless = -41;
    constexpr float kRounder = 0x1.8p23F;  // adding it leaves a whole number in the low bits
    const float scaled = (logit - best_) * scale_;
    const float exponent = is_kept ? fmaxf(scaled, kMassless) : kMassless;  // which drops a NaN
    const float whole = exponent + kRounder;
    const float fraction = exponent - (whole - kRounder);
    // A minimax fit to 2^fraction, within 2e-7.
    constexpr float kTerms[] = {0.00967151765F, 0.0555073395F, 0.240222424F, 0.693147004F, 1};
    float power = 0.00132647355F;
    for (const float term : kTerms) power = fmaf(power, fraction, term);
    return detail::BitCast<float>(detail::BitCast<uint32_t>(power) +
                                  (detail::BitCast<uint32_t>(whole) << 23));
  }

 private:
  float best_;
  float scale_;
};

// For x in (0, 1]. The libraries' logarithms differ in their last bits.
HOSTDEVICE inline double PortableLog(double x) {
  int exponent = 0;
  const double mantissa = 2 * frexp(x, &exponent);
  const double ratio = (mantissa - 1) / (mantissa + 1);  // log(mantissa) is 2 atanh(ratio)
  double series = 0;
  for (int odd = 29; odd > 0; odd -= 2) series = fma(series, ratio * ratio, 2.0 / odd);
  return fma(series, ratio, (exponent - 1) * 0.6931471805599453);
}

// One row's settings.
struct LogitRule {
  HOSTDEVICE bool IsUsable() const {
    return temperature <= 0 || !(std::isnan(temperature) || std::isnan(top_p) || std::isnan(min_p));
  }
  HOSTDEVICE bool KeepsOnlyTheBest() const {
    return temperature <= 0 || top_k == 1 || top_p <= 0 || min_p > 1;
  }

  HOSTDEVICE LogitWeights Weights(float best) const { return {best, NormalTemperature()}; }

  // Every token that has mass precedes it.
  HOSTDEVICE Token MasslessCut(float best) const {
    return Token::LastWithValue(fmaxf(fmaf(-30, NormalTemperature(), best), -FLT_MAX));
  }

  // The tokens that reach min_p precede it. For min_p above 0.
  HOSTDEVICE Token MinPCut(float best) const {
    if (min_p == 1) return Token::LastWithValue(best);  // even at an infinite temperature
    const double least =
        fmax(fma(PortableLog(min_p), double{NormalTemperature()}, double{best}), -double{FLT_MAX});
    const auto nearest = static_cast<float>(least);
    return Token::LastWithValue(nearest < least ? kps::FromOrderKey(kps::OrderKey(nearest) + 1)
                                                : nearest);
  }

  // ceil(top_p * total): a token is in the nucleus if those ahead of it total less.
  HOSTDEVICE Mass LimitOf(Mass total) const {
    if (top_p >= 1) return ~Mass{0};
    const auto share = static_cast<uint64_t>(ceilf(top_p * 0x1p64F));
    return kps::MultiplyHigh(share, total) + (share * total != 0 ? 1 : 0);
  }

  HOSTDEVICE float NormalTemperature() const { return fmaxf(temperature, FLT_MIN); }

  float temperature;
  int32_t top_k;  // below the vocabulary, or 0 for no limit
  float top_p;
  float min_p;
};

// The pool is the tokens that precede `cut`, which are the top k, and `best` is the first one's
// logit.
template <typename Pool, typename RandomBits>
HOSTDEVICE Token DrawFromLogits(Pool& pool, Token cut, const LogitRule& rule, float best,
                                RandomBits bits_for) {
  const Mass limit = rule.LimitOf(pool.mass());
  if (rule.min_p > 0) {
    const Token least = rule.MinPCut(best);
    if (least.Precedes(cut)) pool.Narrow(least, 0, 0);
  }
  return DrawFromNucleus(pool, limit, /*truncated=*/false, bits_for);
}

}  // namespace phi::sampling
