// Reduce, Cumsum and Sort over register arrays, with Paddle's signatures. They bring their own
// shared memory. Apart from the local Reduce, every thread of the block must call them.
#pragma once

#include "phi/primitives/reduce.cuh"

namespace phi::kps {
namespace details {

enum ReduceMode : uint8_t { kGlobalMode, kLocalMode };

// Storage that any call may use, after a barrier that lets the call before it finish reading.
__device__ inline BlockCollectives FreshCollectives() {
  __syncthreads();
  return BlockCollectives(*SharedArray<BlockCollectives::Storage, 1>());
}

// Ours is static. A ported functor's may be missing, or a method for the host alone.
template <typename Reducer, typename = void>
inline constexpr bool kHasIdentity = false;
template <typename Reducer>
inline constexpr bool kHasIdentity<Reducer, std::void_t<decltype(Reducer::initial())>> = true;

// For other reducers, and groups that are not whole warps: `extent` threads, `stride` apart in the
// block.
template <typename T, typename Reducer>
__device__ T ReduceThroughMemory(T value, Reducer reducer, int position, int extent, int stride) {
  T* slots = SharedArray<T, kMaxBlockThreads>();
  T* first = slots + threadIdx.y * blockDim.x + threadIdx.x - position * stride;
  T total[] = {value};
  __syncthreads();
  ReduceByHalves<kMaxBlockThreads>(total, reducer, slots, position, extent, stride);
  if (position == 0) *first = total[0];
  __syncthreads();
  return *first;
}

// Sorts the two entries of every thread, by before(a, b).
template <typename Entry, typename Before>
__device__ void SortPairs(Entry (&pair)[2], Before before) {
  Entry* entries = SharedArray<Entry, 2 * kMaxBlockThreads>();
  // A thread reads and writes only its own places outside the sort, so calls need no barrier.
  for (int i = 0; i < 2; ++i) entries[threadIdx.x + i * blockDim.x] = pair[i];
  BlockSort(entries, 2 * blockDim.x, before);
  for (int i = 0; i < 2; ++i) pair[i] = entries[threadIdx.x + i * blockDim.x];
}

// NaN counts as the largest value.
template <typename T>
__device__ bool ComesBefore(T a, T b, bool is_ascending) {
  const T low = is_ascending ? a : b;
  const T high = is_ascending ? b : a;
  return low < high || (numeric::IsNan(high) && !numeric::IsNan(low));
}

}  // namespace details

// kLocalMode: folds row j of `in` into out[j], which the caller has seeded.
// kGlobalMode: replaces each of the NX * NY registers of `out` with its reduction over threadIdx.x,
// or over threadIdx.y unless reduce_last_dim; `in` is unused. A block has any x and y extents.
template <typename T, int NX, int NY, typename ReduceFunctor, details::ReduceMode Mode>
__device__ __forceinline__ void Reduce(T* out, [[maybe_unused]] const T* in, ReduceFunctor reducer,
                                       [[maybe_unused]] bool reduce_last_dim) {
  if constexpr (Mode == details::kLocalMode) {
#pragma unroll
    for (int i = 0; i < NX * NY; ++i) out[i / NX] = reducer(out[i / NX], in[i]);
  } else {
    if constexpr (details::kHasIdentity<ReduceFunctor>) {
      if (reduce_last_dim && blockDim.x % kWarpSize == 0) {
        BlockCollectives block = details::FreshCollectives();
#pragma unroll
        for (int i = 0; i < NX * NY; ++i) out[i] = block.Reduce(out[i], reducer);
        return;
      }
    }
#pragma unroll
    for (int i = 0; i < NX * NY; ++i) {
      out[i] = details::ReduceThroughMemory(
          out[i], reducer, reduce_last_dim ? threadIdx.x : threadIdx.y,
          reduce_last_dim ? blockDim.x : blockDim.y, reduce_last_dim ? 1 : blockDim.x);
    }
  }
}

// In Cumsum and Sort, a block of one row and any size B holds 2 B values, and thread t owns
// positions t and t + B.

// The inclusive scan, in InT, by f(later, earlier).
template <typename InT, typename OutT, typename OpFunc>
__device__ __forceinline__ void Cumsum(OutT* out, const InT* in, OpFunc f) {
  BlockCollectives block = details::FreshCollectives();
  const auto lower = block.InclusiveScan(in[0], f);
  const auto upper = block.InclusiveScan(in[1], f);
  out[0] = static_cast<OutT>(lower.inclusive);
  out[1] = static_cast<OutT>(f(upper.inclusive, lower.total));
}

// monotonic_type is 1 for ascending and 0 for descending. `num` masks nothing, so the caller pads.
template <typename InT, typename OutT>
__device__ __forceinline__ void Sort(OutT* out, const InT* in, int /*num*/, int monotonic_type) {
  InT pair[2] = {in[0], in[1]};
  details::SortPairs(pair,
                     [&](InT a, InT b) { return details::ComesBefore(a, b, monotonic_type == 1); });
  for (int i = 0; i < 2; ++i) out[i] = static_cast<OutT>(pair[i]);
}

// Each index moves with its value. Among equal values the lowest index comes first.
template <typename InT, typename OutT, typename IndexType>
__device__ __forceinline__ void Sort(OutT* out, IndexType* out_index, const InT* in,
                                     const IndexType* in_index, int /*num*/, int monotonic_type) {
  struct Entry {
    InT value;
    IndexType index;
  } pair[2] = {{in[0], in_index[0]}, {in[1], in_index[1]}};
  details::SortPairs(pair, [&](const Entry& a, const Entry& b) {
    if (details::ComesBefore(a.value, b.value, monotonic_type == 1)) return true;
    return !details::ComesBefore(b.value, a.value, monotonic_type == 1) && a.index < b.index;
  });
  for (int i = 0; i < 2; ++i) {
    out[i] = static_cast<OutT>(pair[i].value);
    out_index[i] = pair[i].index;
  }
}

}  // namespace phi::kps
