// Turns a warp's 16 rows of a panel into operands of type T. Every value is exact: an integer
// becomes code - zero, and the scale is left for the float32 sum.
//
// A code is put into the low bits of a float whose last place is 1, and that float is then taken
// away again, together with the zero point. weight_pack orders the codes so that ldmatrix gives
// each lane its own, and one mask finds a pair.
#pragma once

#include "kernels/linear/general/panels.cuh"

namespace phi::linear::general {

// kLoadsAtOnce spends registers to load a whole panel's codes when it is opened.
template <typename T, Format kFormat, bool kLoadsAtOnce>
class Codes {
 public:
  __device__ Codes(const Boxes& boxes, int warp) : boxes_(boxes) {
    // e4m3 weights are in a checkpoint's order, which ldmatrix does not suit.
    const int lane = kps::LaneId(), row = 16 * warp + (kIsE4m3 ? Sums::Row(0) : lane % 16);
    const int column = kIsE4m3 ? Sums::FirstColumn() : lane / 16 * kps::kVectorBytes;
    offset_ = Swizzled(row * boxes.width() + column, boxes.width());
  }

  __device__ __forceinline__ void Open(const Panel& panel) {
    const int byte = panel.index * WeightBytes(kFormat);
    const int box = kFormat == Format::kInt4 ? byte >> boxes_.width_shift : panel.index;
    const int column = kFormat == Format::kInt4 ? byte & (boxes_.width() - 1) : 0;
    address_ = panel.stage + box * boxes_.pitch + (offset_ ^ column);
#pragma unroll
    for (int i = 0; i < kLoads && kLoadsAtOnce; ++i) Load(i);
  }

  // Inputs k to k + 32, where k runs through the panel in order.
  __device__ __forceinline__ void Widen(int k, uint32_t offsets, kps::Fragment (&steps)[2]) {
    constexpr int kInLoad = kLongestSpan / kLoads;
    if (!kLoadsAtOnce && k % kInLoad == 0) Load(k / kInLoad);
    const kps::Fragment& words = words_[k / kInLoad];
#pragma unroll
    for (int step = 0; step < 2; ++step) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const uint32_t offset = __byte_perm(offsets, 0, half == 0 ? 0x1010 : 0x3232);
        kps::Packed<T, 4> pairs;
        if constexpr (kIsE4m3) {
          pairs = kps::WidenE4m3<T>(words[2 * step + half]);
        } else {
#pragma unroll
          for (int i = 0; i < 2; ++i) {
            pairs[i] = Add(kFormat == Format::kInt4
                               ? OfNibbles(words[k / 32 % 2 * 2 + half] >> 4 * (2 * step + i))
                               : OfBytes(words[2 * step + half], i),
                           offset);
          }
        }
        steps[step][half] = pairs[0];
        steps[step][half + 2] = pairs[1];
      }
    }
  }

 private:
  static constexpr int kLoads = WeightBytes(kFormat) / 32;
  static constexpr bool kIsE4m3 = kFormat == Format::kE4m3;
  static constexpr bool kIsHalf = std::is_same_v<T, float16>;
  using Sums = kps::Accumulator<8>;

  // (bits & mask) ^ others. The compiler would spend two instructions on two constants.
  __device__ static uint32_t Insert(uint32_t bits, uint32_t mask, uint32_t others) {
    asm("lop3.b32 %0, %0, %1, %2, 0x6a;" : "+r"(bits) : "r"(mask), "r"(others));
    return bits;
  }

  __device__ static uint32_t Add(uint32_t a, uint32_t b) {
    if constexpr (kIsHalf) {  // NOLINT(bugprone-branch-clone): the asm differs
      asm("add.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else {
      // sm_80 has no plain addition.
      asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(0x3f803f80), "r"(b));
    }
    return a;
  }

  // 1024 + code in float16, and 128 + code in bfloat16.
  __device__ static uint32_t OfNibbles(uint32_t bits) {
    return Insert(bits, 0x000f000f, kIsHalf ? 0x64006400 : 0x43004300);
  }

  // 1024 + code in float16. bfloat16 has room for only seven bits, so there it is code - 128, as
  // 128 + those bits, less 128 or 256 by the eighth.
  __device__ static uint32_t OfBytes(uint32_t word, int pair) {
    if constexpr (kIsHalf) return __byte_perm(word, 0x64646464, pair == 0 ? 0x4240 : 0x4341);
    const uint32_t bits = word >> 8 * pair;
    return Add(Insert(bits, 0x007f007f, 0x43004300), Insert(bits, 0x00800080, 0xc380c380));
  }

  // A word of each of two vectors, for both of the lane's rows.
  __device__ __forceinline__ void Load(int i) {
    if constexpr (kIsE4m3) {
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const uint16_t* pairs =
            &SharedAt<uint16_t>((address_ ^ (32 * i + j / 2 * 16)) + j % 2 * 8 * kBoxBytes);
        words_[i][j] = __byte_perm(pairs[0], pairs[4], 0x5410);
      }
    } else {
      words_[i] = kps::details::LoadMatrices<false>(&SharedAt<char>(address_ ^ 32 * i));
    }
  }

  const Boxes& boxes_;
  uint32_t offset_;       // of the lane's first codes in a box
  uint32_t address_ = 0;  // of those in the panel. Boxes are aligned, so XOR finds the others
  kps::Fragment words_[kLoads] = {};
};

}  // namespace phi::linear::general
