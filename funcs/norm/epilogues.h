// The epilogues, which apply the weights to a normalised row and store it. row_norm.h has their
// interface.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cmath>

#include "phi/funcs/norm/affine.h"
#include "phi/funcs/norm/moments.h"
#include "phi/funcs/norm/quantizer.h"
#include "phi/primitives/computed_once.h"

namespace phi::funcs::norm {

// `out` alone. A void row comes out as zeros.
template <typename T>
struct PlainEpilogue : Affine<T> {
  static bool WritesStatistics() { return false; }
  Options options() const { return Affine<T>::options() | GroupsOf(out); }
  bool IsAlignedTo(int width) const { return Affine<T>::IsAligned() && out.AreAlignedTo(width); }

  template <typename Row, typename Values>
  HOSTDEVICE static bool WriteSums(Row& /*row*/, Options /*has*/, const Values& /*values*/) {
    return true;
  }

  template <typename Row, typename Values>
  HOSTDEVICE static Values ReadSums(Row& /*row*/, Options /*has*/, const Values& values) {
    return values;
  }

  template <typename Row, typename Terms, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE void Write(Row& row, Options has, const Terms& terms,
                                          const Values& values,
                                          const Moments<numeric::Wide<T>>& moments) const {
    T* data = kps::ComputedOnce(RowOf(out, row.index(), has));
    row.ForEach([&](auto cursor) {
      const auto results = kps::ConvertVector<T>(terms(cursor).Apply(values(cursor), moments));
      // As words, since nvcc would unpack 16-bit values to choose between them.
      using Words = kps::Packed<T, decltype(cursor)::kWidth>;
      const Words words = moments.is_void ? Words{} : phi::detail::BitCast<Words>(results);
      cursor.StorePassing(data, phi::detail::BitCast<std::decay_t<decltype(results)>>(words));
    });
  }

  Rows<T> out;
};

// Every output of the fused norms, each of which may be absent.
template <typename T>
struct FusedEpilogue : Affine<T> {
  using Real = numeric::Wide<T>;

  Options options() const {
    return Affine<T>::options() | When(sums.data != nullptr, kWritesSum) |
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
  HOSTDEVICE PHI_ALWAYS_INLINE bool WriteSums(Row& row, Options has, const Values& values) const {
    if ((has & kWritesSum) && (Row::kHolds || (has & kStopsAtSum))) {
      T* data = RowOf(sums, row.index(), has);
      row.ForEach([&](auto cursor) { cursor.Store(data, kps::ConvertVector<T>(values(cursor))); });
    }
    return !(has & kStopsAtSum);
  }

  // A sum that is written has been rounded to T, so nothing is lost.
  template <typename Row, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE auto ReadSums(Row& row, Options has, const Values& values) const {
    return [has, values, data = RowOf(sums, row.index(), has)](auto cursor) {
      return has & kWritesSum ? Widen(cursor.Load(data)) : values(cursor);
    };
  }

  template <typename Row, typename Terms, typename Values>
  HOSTDEVICE PHI_ALWAYS_INLINE void Write(Row& row, Options has, const Terms& terms,
                                          const Values& values,
                                          const Moments<Real>& moments) const {
    const int64_t index = row.index();
    const auto results = [&](auto cursor) { return terms(cursor).Apply(values(cursor), moments); };
    const auto write_each = [&](const auto& results_of, auto store) {
      row.ForEach([&](auto cursor) {
        const auto result = results_of(cursor);
        if (!Row::kHolds && (has & kWritesSum))
          cursor.Store(RowOf(sums, index, has), kps::ConvertVector<T>(values(cursor)));
        store(cursor, result);
      });
    };
    if (!(has & kQuantizes)) {
      write_each(row.KeepIfRoom(results),
                 [data = RowOf(out, index, has)](auto cursor, const auto& result) {
                   cursor.Store(data, kps::ConvertVector<T>(result));
                 });
    } else if constexpr (std::is_same_v<Real, float>) {
      const auto kept = row.Keep(results);
      const float factor = has & kFitsScale ? FitToRow(row, kept) : quantizer.factor;
      write_each(kept, [&, data = RowOf(quantized, index, has)](auto cursor, const auto& result) {
        cursor.Store(data, quantizer(result, factor));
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
    const auto [scale, factor] = quantizer.FitTo(row.Reduce(larger, [&](auto cursor) {
      auto result = results(cursor);
      for (float& value : result.val) value = std::fabs(value);
      return kps::Reduce(result.val, larger);
    }));
    if (row.is_leader()) row_scales[row.index()] = scale;
    return factor;
  }

  Rows<T> sums{};
  Rows<T> out{};
  Rows<int8_t> quantized{};  // in place of `out`; the bytes of the quantizer's dtype
  Quantizer quantizer{};
  float* row_scales = nullptr;  // in place of the quantizer's factor
  Real* means = nullptr;
  Real* variances = nullptr;
  Real* inverse_deviations = nullptr;
  bool only_sums = false;
};

}  // namespace phi::funcs::norm
