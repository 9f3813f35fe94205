// The one GPU kernel behind the elementwise launchers, at every size and alignment. A thread makes
// one vector of the output. The few elements before the first whole vector and after the last go
// one to a thread, so stores are always aligned and the functor never sees padding.
//
// Internal header: its names are not part of the API.
#pragma once

#include <algorithm>

#include "phi/core/launch.cuh"
#include "phi/funcs/map/map.h"
#include "phi/funcs/map/tuning.h"
#include "phi/primitives/data_movers.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/elementwise.cuh"
#include "phi/primitives/prefetch.cuh"
#include "phi/primitives/vector_convert.h"
#include "phi/primitives/vector_split.h"

namespace phi::funcs::detail {

template <int kWidth, typename T>
__device__ void ReadVector(T* dst, const FlatReader<T>& reader, int64_t block_offset) {
  kps::ReadData<T, kWidth, 1>(dst, reader.data + block_offset, 0);
}
template <int kWidth, typename T>
__device__ void ReadVector(T* dst, const BroadcastReader<T>& reader, int64_t block_offset) {
  kps::ReadDataBc<T, kWidth, 1>(dst, reader.data, block_offset, reader.config, 0);
}
template <int kWidth>
__device__ void ReadVector(size_t* dst, IndexReader /*reader*/, int64_t block_offset) {
  kps::InitWithDataIndex<size_t, kWidth, 1>(dst, block_offset);
}

// Asks L2 for element i, while the kernel before is finishing.
template <typename T>
__device__ void Anticipate(const FlatReader<T>& reader, int64_t i) {
  kps::PrefetchLineToL2(reader.data + i);
}
template <typename T>
__device__ void Anticipate(const BroadcastReader<T>& reader, int64_t i) {
  kps::PrefetchLineToL2If(reader.config.step() != 0, reader.data + reader.config(i));
}
template <typename Reader>
__device__ void Anticipate(const Reader& /*reader*/, int64_t /*i*/) {}

template <int kWidth, typename Reader>
__device__ auto VectorFrom(const Reader& reader, int64_t block_offset) {
  Array<typename Reader::Value, kWidth> values;
  ReadVector<kWidth>(values.values, reader, block_offset);
  return values;
}

template <int kWidth, typename OutT, size_t kOutputs, typename Functor, typename... Vectors>
__device__ void WriteVector(const Array<OutT*, kOutputs>& outs, int64_t block_offset,
                            Functor& functor, const Vectors&... inputs) {
  decltype(functor(inputs[0]...)) results[kWidth];
  kps::details::Generate<kWidth>(results,
                                 [&]([[maybe_unused]] int i) { return functor(inputs[i]...); });
#pragma unroll
  for (size_t which = 0; which < kOutputs; ++which) {
    AlignedVector<decltype(ResultFor(0, results[0])), kWidth> values;
    kps::details::Generate<kWidth>(values.val, [&](int i) { return ResultFor(which, results[i]); });
    kps::WriteData<OutT, kWidth, 1>(outs[which] + block_offset,
                                    kps::ConvertVector<OutT>(values).val, 0);
  }
}

// Threads take the vectors first, and then the loose elements.
template <int kWidth, typename OutT, size_t kOutputs, typename Functor, typename... Readers>
__global__ __launch_bounds__(kMapThreads) void MapVectors(
    const Array<OutT*, kOutputs> outs, const kps::VectorSplit<kWidth, int64_t> split,
    Functor functor, Readers... readers) {
  const int64_t first_vector = int64_t{blockIdx.x} * kMapThreads;
  const int64_t past_vectors = first_vector + threadIdx.x - split.vectors;
  if (gridDim.x <= kMostBlocksToAnticipate && past_vectors < 0)
    (Anticipate(readers, split.VectorStart(first_vector + threadIdx.x)), ...);
  kps::WaitForPriorKernel();
  if (past_vectors < 0) {
    const int64_t block_offset = split.VectorStart(first_vector);
    WriteVector<kWidth>(outs, block_offset, functor, VectorFrom<kWidth>(readers, block_offset)...);
  } else if (past_vectors < split.loose) {
    const int64_t i = split.LooseIndex(past_vectors);
    WriteElement(outs, i, functor(readers[i]...));
  }
}

// A whole 16-byte store, unless that would take more than two loads from some input.
template <typename OutT, typename... Readers>
constexpr int MapWidth() {
  return std::min(
      {kps::kVectorWidth<OutT>, std::is_same_v<Readers, IndexReader>
                                    ? kps::kVectorWidth<OutT>
                                    : 2 * kps::kVectorWidth<typename Readers::Value>...});
}

template <typename OutT, size_t kOutputs, typename Functor, typename... Readers>
void MapElements(const GPUContext& ctx, Array<OutT*, kOutputs> outs, int64_t count, Functor functor,
                 const Readers&... readers) {
  constexpr int kWidth = MapWidth<OutT, Readers...>();
  const auto split = kps::VectorSplit<kWidth, int64_t>::AtBoundaries(outs[0], count);
  Launch<MapVectors<kWidth, OutT, kOutputs, Functor, Readers...>>(
      ctx, GetGpuLaunchConfig1D(kMapThreads, split.vectors + split.loose), outs, split, functor,
      readers...);
}

}  // namespace phi::funcs::detail
