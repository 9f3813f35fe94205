// The rotary ops in float64. They share no code with the kernels.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "phi/phi.h"

namespace phi::test {

inline constexpr DataType kRopeDataTypes[] = {DataType::FLOAT32, DataType::FLOAT16,
                                              DataType::BFLOAT16};

// float32 [positions, width]: the cosines and then the sines, with theta = 10000.
DenseTensor CosSinTable(int64_t positions, int64_t width);

struct AppendShape {
  int64_t tokens = 7;
  int64_t heads = 4;
  int64_t key_heads = 2;
  int64_t size = 64;
  int64_t page_size = 4;
  bool is_e4m3 = false;
};

// rope_cache_append's arguments: contiguous host tensors, unless a test puts one on the device.
struct AppendInputs {
  std::vector<OpInput> Tensors() const;
  // Copies of them all, so that a call in place leaves these as they are.
  AppendInputs On(const DeviceContext& ctx) const;

  DenseTensor q, k, v, positions;
  optional<DenseTensor> cos_sin;
  DenseTensor slots, k_cache, v_cache;
  optional<DenseTensor> q_weight, k_weight, k_scale, v_scale;
  float epsilon = 1e-6F;
  bool interleaved = false;
};

// Random values, int32 positions under 50, shuffled int64 slots with a page to spare, and a table
// that turns the whole head.
AppendInputs RandomAppendInputs(DataType dtype, const AppendShape& shape = {});

struct Appended {
  DenseTensor q;
  DenseTensor k_cache;
  DenseTensor v_cache;
};

// Slots that no token names have to keep their values.
testing::AssertionResult IsAppended(const Appended& result, const AppendInputs& in);

// fused_rotary_position_embedding's arguments but for q, k and v, on the host.
struct Rotation {
  optional<DenseTensor> sin{};
  optional<DenseTensor> cos{};
  optional<DenseTensor> position_ids{};
  bool pairs_neighbours = true;
  bool time_major = false;
  float base = 10000;
};

testing::AssertionResult IsRotated(const DenseTensor& out, const DenseTensor& x,
                                   const Rotation& rotation);

}  // namespace phi::test
