// What the row engine's backends share; row_engine.h describes the interface.
#pragma once

#include <cstdint>
#include "phi/primitives/reduce.h"

#include "phi/common/array.h"
#include "phi/common/numeric.h"
#include "phi/primitives/vector_access.h"
#include "phi/primitives/vector_convert.h"

namespace phi::funcs {

struct RowShape {
  int64_t rows;
  int64_t width;
};

template <typename T, size_t N>
HOSTDEVICE AlignedVector<numeric::Wide<T>, N> Widen(const Array<T, N>& loaded) {
  AlignedVector<numeric::Wide<T>, N> values;
  for (size_t i = 0; i < N; ++i) values[i] = loaded[i];
  return values;
}

template <typename Packed, typename = decltype(&Packed::Unpack)>
HOSTDEVICE auto Widen(const Packed& loaded) {
  const auto values = loaded.Unpack();
  return kps::ConvertVector<numeric::Wide<std::decay_t<decltype(values[0])>>>(values);
}

namespace detail {

// A vector of one element: each of the CPU's, and those after the GPU's last whole vector.
template <typename Index>
struct ElementCursor {
  static constexpr int kWidth = 1;

  HOSTDEVICE bool exists() const { return is_in_row; }

  template <typename T>
  HOSTDEVICE Array<T, 1> Load(const T* data, bool is_there = true) const {
    return {{is_there && exists() ? data[column] : T{}}};
  }
  template <typename T>
  HOSTDEVICE Array<T, 1> LoadShared(const T* data, bool is_there = true) const {
    return Load(data, is_there);
  }
  template <typename T>
  HOSTDEVICE void Store(T* data, const AlignedVector<T, 1>& values) const {
    if (exists()) data[column] = values[0];
  }
  template <typename T>
  HOSTDEVICE void StorePassing(T* data, const AlignedVector<T, 1>& values) const {
    Store(data, values);
  }

  Index column;
  bool is_in_row = true;
};

// For a row that holds nothing.
struct Recomputes {
  static constexpr bool kHolds = false;

  HOSTDEVICE static void LetLoadsLead() {}

  template <typename Function>
  HOSTDEVICE static Function Keep(Function function) {
    return function;
  }
  template <typename Function>
  HOSTDEVICE static Function KeepIfRoom(Function function) {
    return function;
  }
  template <typename Function>
  HOSTDEVICE static Function Prefetch(Function function) {
    return function;
  }
};

}  // namespace detail
}  // namespace phi::funcs
