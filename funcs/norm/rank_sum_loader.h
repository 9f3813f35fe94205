// Internal header: its names are not part of the API.
#pragma once

#include "phi/funcs/norm/residual_loader.h"

namespace phi::funcs::norm {

// x is the first of several ranks' copies. Their sum is rounded as all_reduce's is, and then meets
// the residual as in rms_norm.
template <typename T>
struct RankSumLoader : ResidualLoader<T> {
  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE auto Read(Row& row, Options has) const {
    const T* first = RowOf(this->x, row.index(), has);
    const T* residual = RowOf(this->residual, row.index(), has);
    const auto sums = [this, has, first, residual](auto cursor) {
      const auto rounded = [](const auto& values) {
        return kps::ConvertVector<float>(kps::ConvertVector<T>(values));
      };
      const auto residuals = cursor.Load(residual, has & kResidual);
      auto values = Widen(cursor.Load(first, true));
      for (int rank = 1; rank < ranks; ++rank) {
        const auto terms = Widen(cursor.Load(first + rank * rank_stride, true));
        for (int i = 0; i < cursor.kWidth; ++i) values[i] += terms[i];
      }
      values = rounded(values);
      if (!(has & kResidual)) return values;
      const auto terms = Widen(residuals);
      for (int i = 0; i < cursor.kWidth; ++i) values[i] += terms[i];
      return rounded(values);
    };
    return LoadedRow<decltype(sums)>{sums, false};
  }

  int ranks;
  int64_t rank_stride;  // a whole number of rows
};

}  // namespace phi::funcs::norm
