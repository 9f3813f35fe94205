// A thread's vector of a row; row_engine.h has the interface. Vectors start at multiples of their
// width from the row's first element, wherever that is, so alignment never changes a result.
//
// Internal header: its names are not part of the API.
#pragma once

#include "phi/funcs/rows/cursor.h"
#include "phi/primitives/data_movers.cuh"
#include "phi/primitives/unaligned_load.cuh"
#include "phi/primitives/unaligned_store.cuh"

namespace phi::funcs::detail {

template <int N, bool kIsAligned, int kDepth, typename Index>
struct VectorCursor {
  static constexpr int kWidth = N;
  template <typename T>
  using Loaded = kps::PackedVector<T, N>;

  __device__ bool exists() const { return left > 0; }

  template <typename T>
  __device__ auto Load(const T* data, bool is_there = true) const {
    if constexpr (kIsAligned) {
      return LoadAligned<kps::Reuse::kNone>(data, is_there);
    } else if constexpr (sizeof(T) == 2 && N == 8 && kDepth > 1) {
      // Fewer loads, but more instructions, which a thread with one vector cannot spare.
      kps::UnalignedVector<T> vector(data);
      if (is_there & exists()) vector.Load(data + column);
      return vector;
    } else {
      // Left as elements, since packing them would wait for each vector's loads in turn.
      Array<T, N> elements{};
      if (is_there & exists()) kps::Init<T, N>(elements.values, data + column, N);
      return elements;
    }
  }

  template <typename T>
  __device__ Loaded<T> LoadShared(const T* data, bool is_there = true) const {
    if constexpr (kIsAligned && sizeof(T) * N == 2 * kps::kVectorBytes) {
      if (is_there & exists()) return LoadInTurns(data + column);
    } else if (kIsAligned || kps::IsAligned(data)) {
      return LoadAligned<kps::Reuse::kLikely>(data, is_there);
    } else if (is_there & exists()) {
      return Loaded<T>::Of([&](int i) { return (data + column)[i]; });
    }
    return {};
  }

  template <typename T>
  __device__ void Store(T* data, const AlignedVector<T, N>& values) const {
    if constexpr (kIsAligned) {
      if (exists()) kps::WriteData(data + column, values);
    } else {
      kps::WarpStoreUnaligned(data + column, values, left);
    }
  }

  template <typename T>
  __device__ void StorePassing(T* data, const AlignedVector<T, N>& values) const {
    if constexpr (kIsAligned) {
      if (exists()) kps::WriteData<kps::Reuse::kLast>(data + column, values);
    } else {
      Store(data, values);
    }
  }

  template <kps::Reuse kReuse, typename T>
  __device__ Loaded<T> LoadAligned(const T* data, bool is_there) const {
    if (is_there & exists()) return kps::ReadData<N, kps::Align::kVector, kReuse>(data + column);
    return {};
  }

  // Two vectors. If all lanes began with their first, each load would use only half of L1's banks.
  template <typename T>
  __device__ static Loaded<T> LoadInTurns(const T* pair) {
    const bool swaps = threadIdx.x & 4;
    const auto sooner = kps::ReadData<N / 2>(pair + (swaps ? N / 2 : 0)).words[0];
    const auto later = kps::ReadData<N / 2>(pair + (swaps ? 0 : N / 2)).words[0];
    AlignedVector<uint32_t, 8> words;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      words[i] = swaps ? later[i] : sooner[i];
      words[4 + i] = swaps ? sooner[i] : later[i];
    }
    return phi::detail::BitCast<Loaded<T>>(words);
  }

  Index column;
  int left;  // whole vectors from here to the end of the row, or many
  int slot;  // which of the thread's vectors this is
};

}  // namespace phi::funcs::detail
