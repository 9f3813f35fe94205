// Internal header: its names are not part of the API.
//
// x . w^T on the CPU, reading w where it lies. With few rows of x, a copy of w would cost many
// times what the product does. A sum's order depends on the depth alone.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

#include "phi/common/bit_cast.h"
#include "phi/common/numeric.h"

namespace phi::funcs {

template <typename T>
struct HostRows {
  T* operator[](int64_t row) const { return data + row * stride; }
  HostRows From(int64_t row) const { return {(*this)[row], stride}; }

  T* data;
  int64_t stride;
};

namespace detail {

// A tile's sums and operands just fill 16 vector registers.
inline constexpr int kDotRows = 3, kDotColumns = 4;

template <typename T>
void Widen(const T* from, int64_t count, float* to) {
  std::copy_n(from, count, to);
}

// Its conversion has branches, which cost ten times what a table does.
inline void Widen(const float16* from, int64_t count, float* to) {
  static const std::vector<float> by_bits = [] {
    std::vector<float> values(1 << 16);
    for (size_t bits = 0; bits < values.size(); ++bits)
      values[bits] = phi::detail::BitCast<float16>(static_cast<uint16_t>(bits));
    return values;
  }();
  for (int64_t i = 0; i < count; ++i) to[i] = by_bits[phi::detail::BitCast<uint16_t>(from[i])];
}

// Each lane of a vector adds up its own share of the depth.
template <int kRows, typename Real>
void DotTile(HostRows<const Real> x, const Real* const (&w)[kDotColumns], int64_t depth,
             int64_t columns, HostRows<Real> sums) {
  using Vector [[gnu::vector_size(16)]] = Real;
  constexpr int kLanes = sizeof(Vector) / sizeof(Real);
  const auto load = [](const Real* from) {
    Vector vector;
    std::memcpy(&vector, from, sizeof(vector));
    return vector;
  };
  Vector chains[kRows][kDotColumns] = {};
  const Real* next = w[kDotColumns - 1] + depth;  // the next tile, if the rows are contiguous
  int64_t k = 0;
  for (; k + kLanes <= depth; k += kLanes) {
    // Rows that are read side by side defeat the processor's own prefetching.
    __builtin_prefetch(next + k * kDotColumns);
    for (int column = 0; column < kDotColumns; ++column) {
      for (int row = 0; row < kRows; ++row)
        chains[row][column] += load(x[row] + k) * load(w[column] + k);
    }
  }
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kDotColumns; ++column) {
      Real sum = 0;
      for (int lane = 0; lane < kLanes; ++lane) sum += chains[row][column][lane];
      for (int64_t rest = k; rest < depth; ++rest) sum += x[row][rest] * w[column][rest];
      if (column < columns) sums[row][column] = sum;
    }
  }
}

}  // namespace detail

// sums[r][c] = x[r] . w[c], for x [rows, depth] and w [columns, depth].
template <typename T, typename Real = numeric::Wide<T>>
void DotRows(HostRows<const Real> x, HostRows<const T> w, int64_t rows, int64_t columns,
             int64_t depth, HostRows<Real> sums) {
  using detail::kDotColumns, detail::kDotRows;
  constexpr int64_t kRowsInCache = 32 * kDotRows;
  std::vector<Real> widened(std::is_same_v<T, Real> ? 0 : kDotColumns * depth);
  for (int64_t first = 0; first < rows; first += kRowsInCache) {
    const int64_t end = std::min(first + kRowsInCache, rows);
    for (int64_t column = 0; column < columns; column += kDotColumns) {
      const Real* tile[kDotColumns];
      for (int i = 0; i < kDotColumns; ++i) {
        const T* own = w[std::min(column + i, columns - 1)];
        if constexpr (std::is_same_v<T, Real>) {
          tile[i] = own;
        } else {
          detail::Widen(own, depth, widened.data() + i * depth);
          tile[i] = widened.data() + i * depth;
        }
      }
      const auto sums_at = [&](int64_t row) {
        return HostRows<Real>{sums[row] + column, sums.stride};
      };
      int64_t row = first;
      for (; row + kDotRows <= end; row += kDotRows)
        detail::DotTile<kDotRows>(x.From(row), tile, depth, columns - column, sums_at(row));
      for (; row < end; ++row)
        detail::DotTile<1>(x.From(row), tile, depth, columns - column, sums_at(row));
    }
  }
}

}  // namespace phi::funcs
