// Paddle's block-wide forms of ReadData and WriteData, between global memory and registers.
//
// Each thread has NX * NY registers, with (i, j) at j * NX + i. The destination comes first, and a
// global pointer is already advanced to the block's first element unless it is called `base`.
// Without IsBoundary the caller promises that every element exists. With it, those that do not are
// skipped, and their registers keep their contents. None of these has a barrier. Parameters named
// read_lens or Rank are accepted for Paddle's sake, and unused.
#pragma once

#include <cstdint>
#include <tuple>

#include "phi/primitives/broadcast_config.h"
#include "phi/primitives/vector_access.h"

namespace phi::kps {
namespace details {

// For the output indices from `first`; those from `end` on repeat the one before.
template <int N, typename T>
__device__ __forceinline__ PackedVector<T, N> LoadBroadcast(const T* base,
                                                            const BroadcastConfig& config,
                                                            int64_t first, int64_t end) {
  BroadcastConfig::Run run = config.RunAt(first);
  const int64_t step = config.step();
  if (first + N <= end) {
    const T* from = base + run.offset;
    const bool is_one_run = run.length >= N;
    if (is_one_run && step == 1) return ReadData<N, Align::kUnknown>(from);
    if (is_one_run && step == 0) return PackedVector<T, N>::Of([&](int /*i*/) { return *from; });
    // Where a row ends, two runs nearly always do, and their loads can be in flight together.
    if (is_one_run || config.inner_extent() + 1 >= N) {
      const int length = is_one_run ? N : static_cast<int>(run.length);
      const T* rest = is_one_run ? from : base + config(first + length) - length * step;
      return PackedVector<T, N>::Of([&](int i) { return (i < length ? from : rest)[i * step]; });
    }
  }
  // Unrolling this would repeat the divisions' code N times, so the values shift into place.
  T values[N] = {};
#pragma unroll 1
  for (int done = 1; done <= N; ++done) {
#pragma unroll
    for (int i = 0; i + 1 < N; ++i) values[i] = values[i + 1];
    values[N - 1] = base[run.offset];
    if (first + done >= end) continue;
    run = run.length > 1 ? BroadcastConfig::Run{run.offset + step, run.length - 1}
                         : config.RunAt(first + done);
  }
  return PackedVector<T, N>::Of([&](int i) { return values[i]; });
}

template <int N, typename T>
__device__ __forceinline__ void StoreElements(T* dst, const T* src) {
  constexpr int kWidth = PackedVector<T, N>::kAccessWidth;
  if constexpr (kWidth > 1) {
    if (IsAligned(dst, kWidth * sizeof(T))) {
#pragma unroll
      for (int first = 0; first < N; first += kWidth) {
        AlignedVector<T, kWidth> vector;
#pragma unroll
        for (int i = 0; i < kWidth; ++i) vector[i] = src[first + i];
        WriteData(dst + first, vector);
      }
      return;
    }
  }
#pragma unroll
  for (int i = 0; i < N; ++i) dst[i] = src[i];
}

// Calls visit(register, offset) for each element of a strided tile that is within the sizes.
template <int NX, int NY, bool IsBoundary, typename Visit>
__device__ __forceinline__ void ForEachStrided(int64_t size_nx, int64_t size_ny, int64_t stride_nx,
                                               int64_t stride_ny, Visit visit) {
#pragma unroll
  for (int j = 0; j < NY; ++j) {
#pragma unroll
    for (int i = 0; i < NX; ++i) {
      const int64_t column = threadIdx.x + i * stride_nx;
      if (!IsBoundary || (column < size_nx && j * stride_ny < size_ny)) {
        visit(j * NX + i, column + j * stride_ny);
      }
    }
  }
}

// Lets `update` work on field Index of NX tuples, as a plain array.
template <typename T, int NX, int Index, typename ArgsT, typename Update>
__device__ __forceinline__ void UpdateField(ArgsT* tuples, Update update) {
  using std::get;
  T fields[NX];
#pragma unroll
  for (int i = 0; i < NX; ++i) fields[i] = get<Index>(tuples[i]);
  update(fields);
#pragma unroll
  for (int i = 0; i < NX; ++i) get<Index>(tuples[i]) = fields[i];
}

}  // namespace details

template <typename T, int NX>
__device__ __forceinline__ void Init(T* dst, T value, int /*read_lens*/ = NX) {
#pragma unroll
  for (int i = 0; i < NX; ++i) dst[i] = value;
}

template <typename T, typename ArgsT, int Index, int NX>
__device__ __forceinline__ void Init(ArgsT* dst, T value, int /*read_lens*/ = NX) {
  details::UpdateField<T, NX, Index>(dst, [&](T* fields) { Init<T, NX>(fields, value); });
}

// Copies a thread's registers; with IsBoundary, only its first `num`.
template <typename T, int NX, bool IsBoundary = false>
__device__ __forceinline__ void Init(T* dst, const T* values, int64_t num) {
#pragma unroll
  for (int i = 0; i < NX; ++i) {
    if (!IsBoundary || i < num) dst[i] = values[i];
  }
}

// dst[i] = block_offset + threadIdx.x * NX + i.
template <typename T, int NX, int NY>
__device__ __forceinline__ void InitWithDataIndex(T* dst, int64_t block_offset) {
  static_assert(NY == 1, "InitWithDataIndex is one-dimensional");
#pragma unroll
  for (int i = 0; i < NX; ++i) dst[i] = static_cast<T>(block_offset + threadIdx.x * NX + i);
}

// dst[i] = src[threadIdx.x * NX + i], of the `num` elements that are left for the whole block.
template <typename T, int NX, int NY, bool IsBoundary = false>
__device__ __forceinline__ void ReadData(T* dst, const T* src, int64_t num, int /*read_lens*/ = 0) {
  static_assert(NY == 1, "This ReadData is one-dimensional");
  const int first = threadIdx.x * NX;
  if (!IsBoundary || first + NX <= num)
    return ReadData<NX, Align::kUnknown>(src + first).UnpackTo(dst);
  Init<T, NX, true>(dst, src + first, num - first);
}

// The same, into field Index of each tuple.
template <typename T, int NX, int NY, typename ArgsT, int Index, bool IsBoundary = false>
__device__ __forceinline__ void ReadData(ArgsT* dst, const T* src, int64_t num,
                                         int /*read_lens*/ = 0) {
  details::UpdateField<T, NX, Index>(
      dst, [&](T* fields) { ReadData<T, NX, NY, IsBoundary>(fields, src, num); });
}

// Register (i, j) = src[threadIdx.x + i * stride_nx + j * stride_ny]. The bounds are
// threadIdx.x + i * stride_nx < size_nx, and j * stride_ny < size_ny.
template <typename Tx, typename Ty, int NX, int NY, bool IsBoundary = false>
__device__ __forceinline__ void ReadData(Ty* dst, const Tx* src, int64_t size_nx, int64_t size_ny,
                                         int64_t stride_nx, int64_t stride_ny) {
  details::ForEachStrided<NX, NY, IsBoundary>(
      size_nx, size_ny, stride_nx, stride_ny,
      [&](int slot, int64_t offset) { dst[slot] = static_cast<Ty>(src[offset]); });
}

// These two mirror the reads.
template <typename T, int NX, int NY, bool IsBoundary = false>
__device__ __forceinline__ void WriteData(T* dst, const T* src, int64_t num,
                                          int /*read_lens*/ = 0) {
  static_assert(NY == 1, "This WriteData is one-dimensional");
  const int first = threadIdx.x * NX;
  if (!IsBoundary || first + NX <= num) return details::StoreElements<NX>(dst + first, src);
  Init<T, NX, true>(dst + first, src, num - first);
}

template <typename Tx, typename Ty, int NX, int NY, bool IsBoundary = false>
__device__ __forceinline__ void WriteData(Ty* dst, const Tx* src, int64_t size_nx, int64_t size_ny,
                                          int64_t stride_nx, int64_t stride_ny) {
  details::ForEachStrided<NX, NY, IsBoundary>(
      size_nx, size_ny, stride_nx, stride_ny,
      [&](int slot, int64_t offset) { dst[offset] = static_cast<Ty>(src[slot]); });
}

// dst[i] = the input element for output index block_offset + threadIdx.x * NX + i.
template <typename T, int NX, int NY, bool IsBoundary = false>
__device__ __forceinline__ void ReadDataBc(T* dst, const T* base, int64_t block_offset,
                                           const details::BroadcastConfig& config,
                                           int64_t total_num_output, int /*read_lens*/ = NX) {
  static_assert(NY == 1, "This ReadDataBc is one-dimensional");
  const int64_t first = block_offset + threadIdx.x * NX;
  if (IsBoundary && first >= total_num_output) return;
  T values[NX];
  details::LoadBroadcast<NX>(base, config, first, IsBoundary ? total_num_output : first + NX)
      .UnpackTo(values);
  Init<T, NX, IsBoundary>(dst, values, total_num_output - first);
}

template <typename T, int NX, int NY, typename ArgsT, int Index, bool IsBoundary = false>
__device__ __forceinline__ void ReadDataBc(ArgsT* dst, const T* base, int64_t block_offset,
                                           const details::BroadcastConfig& config,
                                           int64_t total_num_output, int /*read_lens*/ = NX) {
  details::UpdateField<T, NX, Index>(dst, [&](T* fields) {
    ReadDataBc<T, NX, NY, IsBoundary>(fields, base, block_offset, config, total_num_output);
  });
}

// Register (i, j) serves output index block_offset + threadIdx.x + i * stride_nx + j * stride_ny.
template <typename T, int NX, int NY, bool IsBoundary = false>
__device__ __forceinline__ void ReadDataBc(T* dst, const T* base, int64_t block_offset,
                                           const details::BroadcastConfig& config,
                                           int64_t total_num_output, int64_t stride_nx,
                                           int64_t stride_ny) {
  details::ForEachStrided<NX, NY, false>(0, 0, stride_nx, stride_ny, [&](int slot, int64_t offset) {
    const int64_t index = block_offset + offset;
    if (!IsBoundary || index < total_num_output) dst[slot] = base[config(index)];
  });
}

// With r the thread's index on the reduced axis and c its other one, register (i, j) is
// func(base[index_cal(block_offset + r + (i * NY + j) * stride_ny)]): each column goes on where the
// last ended. The bounds are r + (i * NY + j) * stride_ny < size_ny and, if there are several
// columns, c + i * stride_nx < size_nx.
template <typename Tx, typename Ty, int NX, int NY, int Rank, typename IndexCal, typename Functor,
          bool IsBoundary = false>
__device__ __forceinline__ void ReadDataReduce(Ty* dst, const Tx* base, int64_t block_offset,
                                               const IndexCal& index_cal, int64_t size_nx,
                                               int64_t size_ny, int64_t stride_nx,
                                               int64_t stride_ny, Functor func,
                                               bool reduce_last_dim) {
  const int64_t r = reduce_last_dim ? threadIdx.x : threadIdx.y;
  const int64_t c = reduce_last_dim ? threadIdx.y : threadIdx.x;
#pragma unroll
  for (int i = 0; i < NX; ++i) {
#pragma unroll
    for (int j = 0; j < NY; ++j) {
      const int64_t along = r + (i * NY + j) * stride_ny;
      if (!IsBoundary || (along < size_ny && (NX == 1 || c + i * stride_nx < size_nx))) {
        dst[j * NX + i] = static_cast<Ty>(func(base[index_cal(block_offset + along)]));
      }
    }
  }
}

}  // namespace phi::kps
