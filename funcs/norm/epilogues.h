// The ways that a normalised row is stored; funcs/norm/row_norm.h has the interface.
#pragma once

#include <cmath>

#include "phi/funcs/norm/affine.h"
#include "phi/primitives/computed_once.h"

namespace phi::norm {

// `out` alone. A void row comes out as zeros.
template <typename T>
struct PlainSink : Affine<T> {
  static bool WritesStatistics() { return false; }
  Features features() const { return Affine<T>::features() | GroupsOf(out); }
  bool IsAlignedTo(int width) const { return Affine<T>::IsAligned() && out.AreAlignedTo(width); }

  template <typename Row, typename Values>
  HOSTDEVICE static bool WriteInputs(Row& /*row*/, Features /*has*/, const Values& /*values*/) {
    return true;
  }

  template <typename Row, typename Values>
  HOSTDEVICE static Values ReadInputs(Row& /*row*/, Features /*has*/, const Values& values) {
    return values;
  }

  template <typename Row, typename Terms, typename Values, typename Moments>
  HOSTDEVICE PHI_ALWAYS_INLINE void Write(Row& row, Features has, const Terms& terms,
                                          const Values& values, const Moments& moments) const {
    T* data = kps::ComputedOnce(RowOf(out, row.index(), has));
    row.ForEach([&](auto spot) {
      const auto results = kps::ConvertVector<T>(terms(spot).Apply(values(spot), moments));
      // As words, since nvcc would unpack 16-bit values to choose between them.
      using Words = kps::Packed<T, decltype(spot)::kWidth>;
      const Words words = moments.is_void ? Words{} : detail::BitCast<Words>(results);
      spot.StorePassing(data, detail::BitCast<std::decay_t<decltype(results)>>(words));
    });
  }

  funcs::Rows<T> out;
};

// clip(factor * y), rounded to int8 or converted to e4m3.
struct Quantizer {
  template <typename Spot, int N>
  HOSTDEVICE PHI_ALWAYS_INLINE void Store(const Spot& spot, int8_t* data,
                                          AlignedVector<float, N> values, float row_factor) const {
    for (int i = 0; i < N; ++i) values[i] *= row_factor;
    const auto clipped = [&] {
      // NaN passes through, to become 0 in int8 and stay NaN in e4m3.
      for (int i = 0; i < N; ++i) {
        values[i] = kps::MinFunctor<float>()(kps::MaxFunctor<float>()(values[i], lowest), highest);
      }
      return values;
    };
    if (dtype == DataType::FLOAT8_E4M3FN) {
      return spot.Store(data, detail::BitCast<AlignedVector<int8_t, N>>(
                                  kps::ConvertVector<float8_e4m3fn>(clipped())));
    }
    if (rounds_halves_away) {
      for (int i = 0; i < N; ++i) values[i] = std::round(values[i]);
    } else {
      for (int i = 0; i < N; ++i) values[i] = std::rint(values[i]);
    }
    spot.Store(data, kps::ConvertVector<int8_t>(clipped()));
  }

  DataType dtype = DataType::INT8;
  bool rounds_halves_away = false;
  float factor = 0;
  float lowest = 0;
  float highest = 0;
};

// Every output of the fused norms, each of which may be absent.
template <typename T>
struct FullSink : Affine<T> {
  using Real = numeric::Wide<T>;

  Features features() const {
    return Affine<T>::features() | When(sums.data != nullptr, kWritesSum) |
           When(only_sums, kStopsAtSum) | When(quantized.data != nullptr, kQuantizes) |
           When(row_scales != nullptr, kQuantizes | kFitsScale) | GroupsOf(sums) | GroupsOf(out) |
           GroupsOf(quantized);
  }

  bool WritesStatistics() const { return row_scales || means || variances || inverse_deviations; }

  bool IsAlignedTo(int width) const {
    return Affine<T>::IsAligned() && sums.AreAlignedTo(width) && out.AreAlignedTo(width) &&
           quantized.AreAlignedTo(width);
  }

  // `sums` may be an input, so a row that is read again has to leave it until the last pass.
  template <typename Row, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE bool WriteInputs(Row& row, Features has,
                                                const Values& values) const {
    if ((has & kWritesSum) && (Row::kHolds || (has & kStopsAtSum))) {
      T* data = RowOf(sums, row.index(), has);
      row.ForEach([&](auto spot) { spot.Store(data, kps::ConvertVector<T>(values(spot))); });
    }
    return !(has & kStopsAtSum);
  }

  // A sum that is written has been rounded to T, so nothing is lost.
  template <typename Row, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE auto ReadInputs(Row& row, Features has, const Values& values) const {
    return [has, values, data = RowOf(sums, row.index(), has)](auto spot) {
      return has & kWritesSum ? funcs::Widen(spot.Load(data)) : values(spot);
    };
  }

  template <typename Row, typename Terms, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE void Write(Row& row, Features has, const Terms& terms,
                                          const Values& values,
                                          const funcs::RowMoments<Real>& moments) const {
    const int64_t index = row.index();
    const auto results = [&](auto spot) { return terms(spot).Apply(values(spot), moments); };
    const auto write_each = [&](const auto& results_of, auto store) {
      row.ForEach([&](auto spot) {
        const auto result = results_of(spot);
        if (!Row::kHolds && (has & kWritesSum))
          spot.Store(RowOf(sums, index, has), kps::ConvertVector<T>(values(spot)));
        store(spot, result);
      });
    };
    if (!(has & kQuantizes)) {
      write_each(row.KeepIfRoom(results),
                 [data = RowOf(out, index, has)](auto spot, const auto& result) {
                   spot.Store(data, kps::ConvertVector<T>(result));
                 });
    } else if constexpr (std::is_same_v<Real, float>) {
      const auto kept = row.Keep(results);
      const float factor = has & kFitsScale ? FitToRow(row, kept) : quantizer.factor;
      write_each(kept, [&, data = RowOf(quantized, index, has)](auto spot, const auto& result) {
        quantizer.Store(spot, data, result, factor);
      });
    }
    if (!row.is_leader()) return;
    if (means != nullptr) means[index] = moments.mean();
    if (variances != nullptr) variances[index] = moments.variance();
    if (inverse_deviations != nullptr) inverse_deviations[index] = moments.inverse_deviation();
  }

  // Writes the scale that takes the row's largest magnitude to the bound, and returns its inverse.
  template <typename Row, typename Results>
  HOSTDEVICE PHI_ALWAYS_INLINE float FitToRow(Row& row, const Results& results) const {
    const kps::MaxFunctor<float> larger;
    const float largest = larger(1e-10F, row.Reduce(larger, [&](auto spot) {
      const auto result = results(spot);
      float most = 0;
      for (int i = 0; i < spot.kWidth; ++i) most = larger(most, std::fabs(result[i]));
      return most;
    }));
    if (row.is_leader()) row_scales[row.index()] = largest / quantizer.highest;
    return quantizer.highest / largest;
  }

  funcs::Rows<T> sums{};
  funcs::Rows<T> out{};
  funcs::Rows<int8_t> quantized{};  // in place of `out`; the bytes of the quantizer's dtype
  Quantizer quantizer{};
  float* row_scales = nullptr;  // in place of the quantizer's factor
  Real* means = nullptr;
  Real* variances = nullptr;
  Real* inverse_deviations = nullptr;
  bool only_sums = false;
};

}  // namespace phi::norm
