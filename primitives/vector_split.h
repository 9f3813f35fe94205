// A run of elements as a head, whole vectors and a tail. The head and the tail are called the loose
// elements. A kernel gives them one to a thread, so that no vector needs a check of each element.
//
// Internal names: ElementsToBoundary.
#pragma once

#include <cstdint>
#include <type_traits>

#include "phi/primitives/aligned_vector.h"

namespace phi::kps {

// How many elements lie before the first address that is aligned to kWidth of them.
template <int kWidth, typename T>
HOSTDEVICE int ElementsToBoundary(const T* address) {
  return static_cast<int>(-(reinterpret_cast<uintptr_t>(address) / sizeof(T)) % kWidth);
}

// kWidth is a power of two.
template <int kWidth, typename Index = int>
struct VectorSplit {
  // The vectors are aligned in memory, which is fastest where their order bears on no result.
  template <typename T>
  HOSTDEVICE static VectorSplit AtBoundaries(const T* data, Index count) {
    const int to_boundary = ElementsToBoundary<kWidth>(data);
    return AfterHead(to_boundary < count ? to_boundary : static_cast<int>(count), count);
  }

  // The vectors are counted from the first element, so the address changes no sum.
  HOSTDEVICE static VectorSplit FromStart(Index count) { return AfterHead(0, count); }

  HOSTDEVICE static VectorSplit AfterHead(int head, Index count) {
    const auto rest = static_cast<std::make_unsigned_t<Index>>(count - head);
    return {static_cast<Index>(rest / kWidth), head, head + static_cast<int>(rest % kWidth)};
  }

  // The index of a vector's first element.
  HOSTDEVICE Index VectorStart(Index vector) const { return head + vector * kWidth; }
  // The index of loose element i, for i below `loose`.
  HOSTDEVICE Index LooseIndex(uint32_t i) const {
    return static_cast<Index>(i) + (i < static_cast<uint32_t>(head) ? 0 : vectors * kWidth);
  }
  HOSTDEVICE bool HasLoose(uint32_t i) const { return i < static_cast<uint32_t>(loose); }

  Index vectors;
  int head;
  int loose;  // in the head and the tail together
};

}  // namespace phi::kps
