// Internal header: its names are not part of the API.
#pragma once

#include <cmath>

#include "phi/funcs/norm/options.h"
#include "phi/funcs/norm/tuning.h"

namespace phi::funcs::norm {

// The loader of most norms: x + bias + alpha * residual, of which only x is required.
template <typename T>
struct ResidualLoader {
  using Real = numeric::Wide<T>;

  bool IsAlignedTo(int width) const {
    return x.AreAlignedTo(width) && residual.AreAlignedTo(width) && kps::IsAligned(bias);
  }

  Options options() const {
    return When(bias != nullptr, kBias) | When(residual.data != nullptr, kResidual) |
           When(rounds_sum, kRoundsSum) | GroupsOf(x) | GroupsOf(residual);
  }

  static constexpr int BusyDepth(Options known) {
    if (known == kRuntimeOptions) return tuning::BusyDepth::kPlain;
    if (known & kResidual) return tuning::BusyDepth::kWithResidual;
    return known & kQuantizes ? tuning::BusyDepth::kQuantized : tuning::BusyDepth::kPlain;
  }

  template <typename Fetch>
  HOSTDEVICE void AnticipateShared(Options has, Fetch fetch) const {
    if (has & kBias) fetch(bias);
  }

  template <typename Fetch>
  HOSTDEVICE void Anticipate(int64_t index, Options has, Fetch fetch) const {
    fetch(RowOf(x, index, has));
    if (has & kResidual) fetch(RowOf(residual, index, has));
  }

  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE auto Read(Row& row, Options has) const {
    const auto load = [&](const Rows<const T>& rows, bool is_there) {
      const T* data = RowOf(rows, row.index(), has);
      return row.Keep([=](auto cursor) { return cursor.Load(data, is_there); });
    };
    const auto xs = load(x, true);
    const auto residuals = load(residual, has & kResidual);
    const auto biases =
        row.Prefetch([this, has](auto cursor) { return cursor.LoadShared(bias, has & kBias); });
    const auto sums = [this, has, xs, residuals, biases](auto cursor) {
      auto values = Widen(xs(cursor));
      if (has & kBias) {
        const auto terms = Widen(biases(cursor));
        for (int i = 0; i < cursor.kWidth; ++i) values[i] += terms[i];
      }
      if (has & kResidual) {
        const auto terms = Widen(residuals(cursor));
        for (int i = 0; i < cursor.kWidth; ++i) values[i] = std::fma(alpha, terms[i], values[i]);
      }
      if (has & kRoundsSum) values = kps::ConvertVector<Real>(kps::ConvertVector<T>(values));
      return values;
    };
    return LoadedRow<decltype(sums)>{sums, false};
  }

  Rows<const T> x;
  Rows<const T> residual{};
  const T* bias = nullptr;
  Real alpha = 1;
  bool rounds_sum = false;
};

}  // namespace phi::funcs::norm
