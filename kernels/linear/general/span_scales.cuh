// The scales and zero points of a lane's two rows, a span of inputs at a time.
//
// The four lanes of a quad have the same rows. So each loads for another of the next four spans,
// and they hand the values round. Those loads are begun four spans before they are needed.
#pragma once

#include "kernels/linear/general/call.cuh"

namespace phi::linear::general {

struct Span {
  float scales[2];
  uint32_t offsets;  // one in each half: what widened codes need added, to become code - zero
};

template <typename T, Format kFormat>
class SpanScales {
 public:
  __device__ SpanScales(const Call<T>& p, const Tile& tile, int warp) : p_(p) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      firsts_[half] = p.scales.FirstOf(
          tile.expert, WeightRowOf(p, tile, 16 * warp + kps::Accumulator<8>::Row(half)));
    }
  }

  __device__ void Start(int slice) {
    slice_ = slice;
    number_ = 0;
    Load(0);
  }

  __device__ __forceinline__ Span Next() {
    const int lane = number_ % 4;
    if (lane == 0) {
      Convert();
      Load(number_ + 4);
    }
    ++number_;
    const auto from_lane = [&](auto value) { return __shfl_sync(kps::kAllLanes, value, lane, 4); };
    return {{from_lane(own_.scales[0]), from_lane(own_.scales[1])},
            kHasZeros ? from_lane(own_.offsets) : 0};
  }

  // In place of Next, if each row has only one scale.
  __device__ Span Only() {
    Convert();
    return own_;
  }

 private:
  static constexpr bool kHasZeros = kFormat == Format::kInt4 || kFormat == Format::kInt8;
  static constexpr uint32_t kMostCode = kFormat == Format::kInt4 ? 15 : 255;

  __device__ __forceinline__ void Load(int first) {
    const Scales& s = p_.scales;
    const int number = first + kps::LaneId() % 4, shift = 7 - s.span_shift;
    const int panel = slice_ + (number >> shift) * p_.tiling.slices;
    const int column = s.ColumnOf((panel << shift) + (number & ((1 << shift) - 1)));
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const uint32_t i = firsts_[half] + column;
      scale_bits_[half] = s.dtype == DataType::FLOAT32 ? static_cast<const uint32_t*>(s.data)[i]
                                                       : static_cast<const uint16_t*>(s.data)[i];
      if (kHasZeros) zeros_[half] = s.zeros != nullptr ? s.zeros[i] : kMostCode / 2 + 1;
    }
  }

  __device__ __forceinline__ void Convert() {
    const DataType dtype = p_.scales.dtype;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const uint32_t bits = scale_bits_[half];
      own_.scales[half] = dtype == DataType::FLOAT16
                              ? static_cast<float>(float16::FromBits(static_cast<uint16_t>(bits)))
                              : __uint_as_float(dtype == DataType::FLOAT32 ? bits : bits << 16);
    }
    if constexpr (kHasZeros) {
      if (kFormat == Format::kInt4 && (zeros_[0] | zeros_[1]) > kMostCode)
        ReportDataFault(p_.faults, kQuantizationFault);
      const uint32_t zeros = (zeros_[0] | zeros_[1] << 16) & kMostCode * 0x10001;
      // These undo what codes.cuh adds.
      if constexpr (std::is_same_v<T, float16>) {
        own_.offsets = zeros | 0xe400e400;  // -(1024 + zero)
      } else if constexpr (kFormat == Format::kInt4) {
        own_.offsets = zeros | 0xc300c300;  // -(128 + zero)
      } else {
        own_.offsets = detail::BitCast<uint32_t>(kps::ConvertVector<T>(AlignedVector<float, 2>{
            {128 - static_cast<float>(zeros_[0]), 128 - static_cast<float>(zeros_[1])}}));
      }
    }
  }

  const Call<T>& p_;
  int firsts_[2];  // of the rows' scales
  int slice_ = 0;
  uint32_t number_ = 0;  // of the next span in the slice
  uint32_t scale_bits_[2] = {};
  uint32_t zeros_[2] = {};
  Span own_{};
};

}  // namespace phi::linear::general
