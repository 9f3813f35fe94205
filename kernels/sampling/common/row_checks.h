#pragma once

#include "kernels/sampling/common/token.h"
#include "phi/core/argument_checks.h"

namespace phi::sampling {

// What every op of the family asks of its [rows, vocabulary] input.
inline void CheckRows(const ArgumentChecks& check, const char* name, const MetaTensor& x) {
  check.Rank(name, x, 2);
  check.Dtype(name, x, {DataType::FLOAT32, DataType::FLOAT16, DataType::BFLOAT16});
  check.ContiguousRows(name, x);
  const DDim& dims = x.dims();
  check.That(dims[1] <= kMaxVocabulary, "%s must have fewer than 2^24 columns, but has shape %s",
             name, dims);
  check.That(dims[1] > 0 || dims[0] == 0, "%s must have a token to choose, but has shape %s", name,
             dims);
  check.That(dims[0] <= INT32_MAX, "%s must have fewer than 2^31 rows, but has shape %s", name,
             dims);
}

// What a RowSetting reads: a value for each row, or one with no axes for them all.
inline void CheckSetting(const ArgumentChecks& check, const char* name, const MetaTensor& setting,
                         int64_t rows, ArrayView<DataType> dtypes) {
  if (setting && setting.dims().size() > 0) check.OnePerRow(name, setting, rows);
  check.Dtype(name, setting, dtypes);
}

inline constexpr DataType kRealSetting[] = {DataType::FLOAT32};
inline constexpr DataType kIntegerSetting[] = {DataType::INT32, DataType::INT64};

}  // namespace phi::sampling
