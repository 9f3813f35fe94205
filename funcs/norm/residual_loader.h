#pragma once

#include <cmath>

#include "phi/funcs/norm/options.h"

namespace phi::norm {

// The source of most norms: x + bias + alpha * residual, of which only x is required.
template <typename T>
struct AddedRows {
  using Element = T;
  using Real = numeric::Wide<T>;

  bool IsAlignedTo(int width) const {
    return x.AreAlignedTo(width) && residual.AreAlignedTo(width) && kps::IsAligned(bias);
  }

  Features features() const {
    return When(bias != nullptr, kBias) | When(residual.data != nullptr, kResidual) |
           When(rounds_sum, kRoundsSum) | GroupsOf(x) | GroupsOf(residual);
  }

  // The fewer bytes an element moves, the more its instructions count.
  static constexpr int BusyDepth(Features known) {
    if (known == funcs::kUnknownFeatures) return 2;
    return known & kResidual ? 1 : known & kQuantizes ? 4 : 2;
  }

  template <typename Fetch>
  HOSTDEVICE void AnticipateShared(Features has, Fetch fetch) const {
    if (has & kBias) fetch(bias);
  }

  template <typename Fetch>
  HOSTDEVICE void Anticipate(int64_t index, Features has, Fetch fetch) const {
    fetch(RowOf(x, index, has));
    if (has & kResidual) fetch(RowOf(residual, index, has));
  }

  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE auto Read(Row& row, Features has) const {
    const auto load = [&](const funcs::Rows<const T>& rows, bool is_there) {
      const T* data = RowOf(rows, row.index(), has);
      return row.Keep([=](auto spot) { return spot.Load(data, is_there); });
    };
    const auto xs = load(x, true);
    const auto residuals = load(residual, has & kResidual);
    const auto biases =
        row.Prefetch([this, has](auto spot) { return spot.LoadShared(bias, has & kBias); });
    const auto sums = [this, has, xs, residuals, biases](auto spot) {
      auto values = funcs::Widen(xs(spot));
      if (has & kBias) {
        const auto terms = funcs::Widen(biases(spot));
        for (int i = 0; i < spot.kWidth; ++i) values[i] += terms[i];
      }
      if (has & kResidual) {
        const auto terms = funcs::Widen(residuals(spot));
        for (int i = 0; i < spot.kWidth; ++i) values[i] = std::fma(alpha, terms[i], values[i]);
      }
      if (has & kRoundsSum) values = kps::ConvertVector<Real>(kps::ConvertVector<T>(values));
      return values;
    };
    return funcs::SourceRow<decltype(sums)>{sums, false};
  }

  funcs::Rows<const T> x;
  funcs::Rows<const T> residual{};
  const T* bias = nullptr;
  Real alpha = 1;
  bool rounds_sum = false;
};

}  // namespace phi::norm
