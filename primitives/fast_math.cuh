// Internal header: its names are not part of the API.
#pragma once

namespace phi::kps {

inline constexpr float kLog2E = 1.44269504F;
inline constexpr float kLn2 = 0.693147181F;

// One instruction, within 2 units in the last place. A subnormal result becomes 0.
__device__ inline float FastExp2(float value) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

}  // namespace phi::kps
