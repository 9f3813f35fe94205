// Internal header: its names are not part of the API.
#pragma once

#include <cmath>

#include "phi/common/data_type.h"
#include "phi/primitives/functors.h"
#include "phi/primitives/vector_convert.h"

namespace phi::funcs::norm {

// clip(factor * y), rounded to int8 or converted to e4m3.
struct Quantizer {
  struct Fit {
    float scale;
    float factor;  // its inverse
  };

  // For scales that are fitted to the values.
  static Quantizer Symmetric(DataType dtype) {
    const float bound = dtype == DataType::INT8 ? 127 : 448;
    return {dtype, false, 0, -bound, bound};
  }

  // It takes the largest magnitude to the bound. Zeros get a small scale, so that they stay zeros.
  HOSTDEVICE Fit FitTo(float largest) const {
    largest = kps::MaxFunctor<float>()(1e-10F, largest);
    return {largest / highest, highest / largest};
  }

  // The bytes of the dtype.
  template <int N>
  HOSTDEVICE PHI_ALWAYS_INLINE AlignedVector<int8_t, N> operator()(AlignedVector<float, N> values,
                                                                   float row_factor) const {
    for (int i = 0; i < N; ++i) values[i] *= row_factor;
    const auto clipped = [&] {
      // NaN passes through, to become 0 in int8 and stay NaN in e4m3.
      for (int i = 0; i < N; ++i) {
        values[i] = kps::MinFunctor<float>()(kps::MaxFunctor<float>()(values[i], lowest), highest);
      }
      return values;
    };
    if (dtype == DataType::FLOAT8_E4M3FN) {
      return phi::detail::BitCast<AlignedVector<int8_t, N>>(
          kps::ConvertVector<float8_e4m3fn>(clipped()));
    }
    if (rounds_halves_away) {
      for (int i = 0; i < N; ++i) values[i] = std::round(values[i]);
    } else {
      for (int i = 0; i < N; ++i) values[i] = std::rint(values[i]);
    }
    return kps::ConvertVector<int8_t>(clipped());
  }

  DataType dtype = DataType::INT8;
  bool rounds_halves_away = false;
  float factor = 0;
  float lowest = 0;
  float highest = 0;
};

}  // namespace phi::funcs::norm
