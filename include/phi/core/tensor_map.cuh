// Describes a tensor to Hopper's TMA.
#pragma once

#include <array>
#include <cstdint>

#include "phi/core/cuda_guards.cuh"
#include "phi/primitives/bulk_copy.cuh"

namespace phi {

// The axes are in the order of kps::TilePlace. The first is contiguous, and has no stride here.
struct MappedShape {
  static constexpr int kRank = 5;

  std::array<int64_t, kRank> extents;
  std::array<int64_t, kRank - 1> strides;  // in elements
};

// For copies into a Tile of 8-bit or 16-bit elements, on `device`. One copy brings a panel's
// columns, and `box_extents` along the other axes. False if TMA cannot read the tensor: its start
// and its strides must be multiples of 16 bytes.
template <typename Tile>
bool MapTensor(int device, const void* data, const MappedShape& shape, kps::TensorMap* map,
               std::array<int, MappedShape::kRank - 1> box_extents = {Tile::kRows, 1, 1, 1}) {
  constexpr int kElementBytes = sizeof(typename Tile::Element);
  static_assert(kElementBytes <= 2 && sizeof(*map) == sizeof(CUtensorMap));
  if (!kps::IsAligned(data)) return false;
  cuuint64_t extents[MappedShape::kRank], strides[MappedShape::kRank - 1];
  cuuint32_t box[MappedShape::kRank] = {Tile::kPanelColumns};
  for (int axis = 0; axis < MappedShape::kRank; ++axis) {
    if (shape.extents[axis] < 1 || shape.extents[axis] > INT32_MAX) return false;
    extents[axis] = shape.extents[axis];
    if (axis == 0) continue;
    box[axis] = box_extents[axis - 1];
    strides[axis - 1] = extents[axis] == 1 ? 0 : kElementBytes * shape.strides[axis - 1];
    if (strides[axis - 1] % kps::kVectorBytes != 0 || strides[axis - 1] >> 40 != 0) return false;
  }

  const cuuint32_t steps[] = {1, 1, 1, 1, 1};
  const backends::gpu::GPUDeviceGuard on_device(device);
  const CUresult status = PHI_DRIVER_CALL(
      cuTensorMapEncodeTiled, decltype(cuTensorMapEncodeTiled), reinterpret_cast<CUtensorMap*>(map),
      kElementBytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16,
      MappedShape::kRank, const_cast<void*>(data), extents, strides, box, steps,
      CU_TENSOR_MAP_INTERLEAVE_NONE,
      Tile::kPanelWidthBytes == 128 ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_64B,
      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return status == CUDA_SUCCESS;
}

}  // namespace phi
