// The primitives, with the unprefixed macros and aliases that Paddle's kernels write around them.
#pragma once

#include "phi/compat/macros.h"
#include "phi/core/gpu_context.h"
#include "phi/primitives/kps.cuh"

#define THREAD_ID_X threadIdx.x
#define THREAD_ID_Y threadIdx.y
#define THREAD_ID_Z threadIdx.z
#define BLOCK_ID_X blockIdx.x
#define BLOCK_ID_Y blockIdx.y
#define BLOCK_ID_Z blockIdx.z
// Despite their name, these count the threads in a block.
#define BLOCK_NUM_X blockDim.x
#define BLOCK_NUM_Y blockDim.y
#define BLOCK_NUM_Z blockDim.z
#define GRID_NUM_X gridDim.x
#define GRID_NUM_Y gridDim.y
#define GRID_NUM_Z gridDim.z

#define KPDevice ::phi::GPUContext
#define KPStream ::phi::gpuStream_t
#define VecSizeL 4
#define VecSizeM 2
#define VecSizeS 1
#define _ptr_
#define __simd__  // NOLINT(bugprone-reserved-identifier)

#define CREATE_SHFL_MASK(mask, predicate) (mask) = ::phi::kps::WarpBallot(predicate)

namespace phi::kps {

using IndexType = int64_t;

namespace details {

using kps::kWarpSize;
inline constexpr int kReduceMaxThread = 128;
template <typename T, int N>
using VectorType = AlignedVector<T, N>;

}  // namespace details
}  // namespace phi::kps

namespace kps = phi::kps;  // NOLINT(misc-unused-alias-decls)
