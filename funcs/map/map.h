// What the elementwise launchers share: output i is a functor of element i of each reader.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "phi/common/array.h"
#include "phi/common/numeric.h"
#include "phi/core/cpu_context.h"
#include "phi/primitives/broadcast_config.h"

namespace phi::funcs::detail {

template <typename T>
struct FlatReader {
  using Value = T;
  HOSTDEVICE T operator[](int64_t i) const { return data[i]; }

  const T* data;
};

template <typename T>
struct BroadcastReader {
  using Value = T;
  HOSTDEVICE T operator[](int64_t i) const { return data[config(i)]; }

  const T* data;
  kps::details::BroadcastConfig config;
};

struct IndexReader {
  using Value = size_t;
  HOSTDEVICE size_t operator[](int64_t i) const { return i; }
};

// Output `which` of what a functor returned: a number, or an Array with one for each output.
template <typename Result>
HOSTDEVICE Result ResultFor(size_t /*which*/, const Result& result) {
  return result;
}
template <typename Result, size_t kOutputs>
HOSTDEVICE Result ResultFor(size_t which, const Array<Result, kOutputs>& results) {
  return results[which];
}

template <typename OutT, size_t kOutputs, typename Result>
HOSTDEVICE void WriteElement(const Array<OutT*, kOutputs>& outs, int64_t i, const Result& result) {
  for (size_t which = 0; which < kOutputs; ++which) {
    outs[which][i] = numeric::Convert<OutT>(ResultFor(which, result));
  }
}

template <typename OutT, size_t kOutputs, typename Functor, typename... Readers>
void MapElements(const CPUContext& /*ctx*/, Array<OutT*, kOutputs> outs, int64_t count,
                 Functor functor, const Readers&... readers) {
  for (int64_t i = 0; i < count; ++i) WriteElement(outs, i, functor(readers[i]...));
}

}  // namespace phi::funcs::detail
