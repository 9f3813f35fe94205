// What every attention op comes down to. For each sequence and head,
//
//   out = softmax(scale * q . transpose(k) + bias) . v
//
// Scores are float32, and never reach memory. A key that is hidden, by a bias of -inf or by the
// causal mask, has no effect, whatever its rows hold. A query that sees no key gives zeros.
#pragma once

#include <cstdint>

#include "phi/common/data_type.h"
#include "phi/common/numeric.h"
#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"

#define PHI_ATTENTION_TYPES float, ::phi::float16, ::phi::bfloat16

namespace phi::attention {

inline constexpr int kMostHeadSize = 128;
inline constexpr int64_t kMostTokens = int64_t{1} << 30;
// The log-sum-exps of a head are padded with zeros to a multiple of this.
inline constexpr int kLseMultiple = 128;

// multihead_matmul's scratch for Q, K and V, in whole vectors.
inline size_t ProjectionBytes(int64_t tokens, int64_t width, DataType dtype) {
  return numeric::DivUp(tokens * 3 * width * SizeOf(dtype), 16) * 16;
}

// The tokens of one sequence.
struct TokenRange {
  int begin;
  int length;
};

// Either all of one length, each in its own part of a tensor, or laid end to end.
struct Sequences {
  // Offsets that are out of order, out of range or too far apart are clamped.
  HOSTDEVICE TokenRange operator[](int sequence) const {
    if (offsets == nullptr) return {0, longest};
    const int begin = Clamp(offsets[sequence], 0, total);
    return {begin, Clamp(Clamp(offsets[sequence + 1], 0, total) - begin, 0, longest)};
  }
  HOSTDEVICE bool WasClamped(int sequence) const {
    const TokenRange range = (*this)[sequence];
    return range.begin != offsets[sequence] || range.begin + range.length != offsets[sequence + 1];
  }
  // Those before the first of `count` sequences, for side 0, or after the last, for side 1.
  HOSTDEVICE TokenRange TokensOutside(int count, int side) const {
    const int edge = Clamp(offsets[side * count], 0, total);
    return side == 0 ? TokenRange{0, edge} : TokenRange{edge, total - edge};
  }

  HOSTDEVICE static int Clamp(int value, int low, int high) {
    return value < low ? low : (value > high ? high : value);
  }

  int longest;
  int total = 0;
  const int32_t* offsets = nullptr;
};

// [sequence, token, head, size], with a contiguous last axis.
template <typename T>
struct Heads {
  HOSTDEVICE T* At(int sequence, int token, int head) const {
    return data + sequence * sequence_stride + token * token_stride + head * head_stride;
  }

  T* data;
  int64_t sequence_stride;  // 0 for sequences laid end to end
  int64_t token_stride;
  int64_t head_stride;
};

// [sequence, head, query, key], with a stride of 0 where it is broadcast.
template <typename T>
struct Bias {
  HOSTDEVICE const T* Row(int sequence, int head, int query) const {
    return data + sequence * sequence_stride + head * head_stride + query * query_stride;
  }

  const T* data = nullptr;
  int64_t sequence_stride = 0;
  int64_t head_stride = 0;
  int64_t query_stride = 0;
  int key_stride = 0;  // or 1
};

template <typename T>
HOSTDEVICE bool HidesKey(T bias) {
  return static_cast<float>(bias) == numeric::kLowest<float>;
}

template <typename T>
struct Problem {
  // How many keys a query sees. Under a causal mask, the last query lines up with the last key.
  HOSTDEVICE int KeysSeenBy(int query, int query_count, int key_count) const {
    if (!is_causal) return key_count;
    return Sequences::Clamp(query + 1 - query_count + key_count, 0, key_count);
  }
  HOSTDEVICE float* LseRow(int sequence, int head) const {
    return lse + (int64_t{sequence} * heads + head) * lse_length;
  }

  int batch;
  int heads;
  int heads_per_key_head;
  int head_size;
  Sequences queries;
  Sequences keys;
  Heads<const T> q;
  Heads<const T> k;
  Heads<const T> v;
  Heads<T> out;
  Bias<T> bias;
  float scale;
  bool is_causal = false;
  float* lse = nullptr;  // [sequence, head, lse_length], if wanted
  int lse_length = 0;
  uint32_t* faults = nullptr;  // needed with offsets
};

template <typename T>
void Attend(const CPUContext& ctx, const Problem<T>& problem);
template <typename T>
void Attend(const GPUContext& ctx, const Problem<T>& problem);

}  // namespace phi::attention
