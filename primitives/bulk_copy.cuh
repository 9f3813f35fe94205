// Hopper's Tensor Memory Accelerator (TMA), which fills the block's own shared memory at one
// thread's request. The copies are spelled out because CUDA 12.8's cuda::ptx has only the forms
// that name the cluster's shared memory, which on sm_120 compile to a call into the driver.
//
// Internal names: BulkCopyBox, L2Policy, MulticastBox.
#pragma once

#include <cstdint>

#include "phi/primitives/shared_tile.cuh"

namespace phi::kps {

// The driver's description of a tensor with five axes. A kernel takes it as a __grid_constant__.
struct alignas(128) TensorMap {
  // It touches none of the tensor, so it may come before WaitForPriorKernel.
  __device__ void Prefetch() const { asm volatile("prefetch.tensormap [%0];" ::"l"(this)); }

  uint64_t opaque[16];
};

struct TilePlace {
  int column;
  int row;
  int outer[3];
};

// One lane fills the tile, and arrives for its warp on `filled`, whose phase then waits for it.
// What lies outside the tensor reads as zero.
template <typename Tile>
__device__ void BulkCopyTile(Tile& tile, const TensorMap& map, TilePlace at, Mbarrier filled) {
  filled.ArriveForWarpAndExpect(sizeof(Tile));
#pragma unroll
  for (int column = 0; column < Tile::kColumns; column += Tile::kPanelColumns) {
    asm volatile(
        "cp.async.bulk.tensor.5d.shared::cta.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3, %4, %5, %6}], [%7];" ::"r"(SharedAddress(tile.At(0, column))),
        "l"(&map), "r"(at.column + column), "r"(at.row), "r"(at.outer[0]), "r"(at.outer[1]),
        "r"(at.outer[2]), "r"(filled.address)
        : "memory");
  }
}

// How long L2 keeps what a copy reads. Data that is read once should not push out the rest.
struct L2Policy {
  __device__ explicit L2Policy(bool evicts_first) {
    if (evicts_first) {  // NOLINT(bugprone-branch-clone): the asm differs
      asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(bits));
    } else {
      asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(bits));
    }
  }

  uint64_t bits = 0;
};

// One box of the map, to a shared address. Some thread has to announce the bytes on `filled`.
__device__ inline void BulkCopyBox(uint32_t to, const TensorMap& map, TilePlace at, Mbarrier filled,
                                   L2Policy policy) {
  asm volatile(
      "cp.async.bulk.tensor.5d.shared::cta.global.mbarrier::complete_tx::bytes.L2::cache_hint"
      " [%0], [%1, {%2, %3, %4, %5, %6}], [%7], %8;" ::"r"(to),
      "l"(&map), "r"(at.column), "r"(at.row), "r"(at.outer[0]), "r"(at.outer[1]), "r"(at.outer[2]),
      "r"(filled.address), "l"(policy.bits)
      : "memory");
}

// The same for each block of the cluster whose bit is in `blocks`, with one read of L2. For sm_90a.
__device__ inline void MulticastBox(uint32_t to, const TensorMap& map, TilePlace at,
                                    Mbarrier filled, L2Policy policy, uint32_t blocks) {
  asm volatile(
      "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
      ".multicast::cluster.L2::cache_hint"
      " [%0], [%1, {%2, %3, %4, %5, %6}], [%7], %8, %9;" ::"r"(to),
      "l"(&map), "r"(at.column), "r"(at.row), "r"(at.outer[0]), "r"(at.outer[1]), "r"(at.outer[2]),
      "r"(filled.address), "h"(static_cast<uint16_t>(blocks)), "l"(policy.bits)
      : "memory");
}

// One thread asks L2 for the tile. It reads nothing, so it may come before WaitForPriorKernel.
template <typename Tile>
__device__ void PrefetchTileToL2(const TensorMap& map, TilePlace at) {
#pragma unroll
  for (int column = 0; column < Tile::kColumns; column += Tile::kPanelColumns) {
    asm volatile(
        "cp.async.bulk.prefetch.tensor.5d.L2.global [%0, {%1, %2, %3, %4, %5}];" ::"l"(&map),
        "r"(at.column + column), "r"(at.row), "r"(at.outer[0]), "r"(at.outer[1]), "r"(at.outer[2]));
  }
}

// One thread arrives on `filled`, whose phase then waits for the bytes. They are whole vectors.
__device__ inline void BulkCopy(void* shared, const void* global, int bytes, Mbarrier filled) {
  filled.ArriveAndExpect(bytes);
  asm volatile(
      "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
          SharedAddress(shared)),
      "l"(__cvta_generic_to_global(global)), "r"(bytes), "r"(filled.address)
      : "memory");
}

// Orders TMA and wgmma after this thread's own loads and stores of shared memory. Call it before
// they read what the thread wrote, or overwrite what it read.
__device__ inline void FenceForAsyncReaders() {
  cuda::ptx::fence_proxy_async(cuda::ptx::space_shared);
}

}  // namespace phi::kps
