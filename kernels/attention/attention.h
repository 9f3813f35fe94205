// What every attention op comes down to. For each sequence and head,
//
//   out = softmax(cap(scale * q . transpose(k)) + bias) . v
//
// Scores are float32, and never reach memory. A key that is hidden, by a bias of -inf or by its
// position, has no effect, whatever its rows hold. A query that sees no key gives zeros.
#pragma once

#include <cmath>
#include <cstdint>

#include "phi/common/data_type.h"
#include "phi/common/numeric.h"
#include "phi/core/argument_checks.h"
#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"

#define PHI_ATTENTION_TYPES float, ::phi::float16, ::phi::bfloat16

namespace phi::attention {

inline constexpr int kMostHeadSize = 256;
inline constexpr int kMostDenseHeadSize = 128;
inline constexpr int64_t kMostTokens = int64_t{1} << 30;
// The log-sum-exps of a head are padded with zeros to a multiple of this.
inline constexpr int kLseMultiple = 128;

// Few queries on many keys would leave most of the dense kernels' rows idle, and most SMs. Grouped
// heads gain from sharing a tile at any length, and others only from splitting long keys. From
// half a tile of queries on, the dense kernels are the faster once the card is full, so the keys
// have to be many more.
inline constexpr int kFewQueries = 128;
HOSTDEVICE inline bool AreFewQueries(int queries, int keys, int heads_per_key_head) {
  return queries <= kFewQueries && keys >= (queries <= 32 ? 16 : 128) * queries &&
         (heads_per_key_head > 1 || keys >= 1024);
}

// multihead_matmul's scratch for Q, K and V, in whole vectors.
inline size_t ProjectionBytes(int64_t tokens, int64_t width, DataType dtype) {
  return numeric::DivUp(tokens * 3 * width * SizeOf(dtype), 16) * 16;
}

inline void CheckWindowAndSoftCap(const ArgumentChecks& check, int window, float soft_cap) {
  check.That(window >= 0, "window must be a number of keys, or 0 for none, but is %d", window);
  check.That(soft_cap == 0 || (std::isnormal(soft_cap) && soft_cap > 0 && soft_cap <= 1e30F),
             "soft_cap must be positive and at most 1e30, or 0 for none, but is %g", soft_cap);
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
    const int begin = UsableOffset(sequence);
    return {begin, Clamp(UsableOffset(sequence + 1) - begin, 0, longest)};
  }
  HOSTDEVICE int UsableOffset(int sequence) const { return Clamp(offsets[sequence], 0, total); }
  HOSTDEVICE bool WasClamped(int sequence) const {
    const TokenRange range = (*this)[sequence];
    return range.begin != offsets[sequence] || range.begin + range.length != offsets[sequence + 1];
  }
  // Those before the first of `count` sequences, for side 0, or after the last, for side 1.
  HOSTDEVICE TokenRange TokensOutside(int count, int side) const {
    const int edge = UsableOffset(side * count);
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

// [sequence, head, query, key] of T or float32, with a stride of 0 where it is broadcast.
template <typename T>
struct Bias {
  // Where it starts, in elements.
  HOSTDEVICE int64_t Row(int sequence, int head, int query) const {
    return sequence * sequence_stride + head * head_stride + query * query_stride;
  }
  // Calls use(the elements).
  template <typename Use>
  HOSTDEVICE PHI_ALWAYS_INLINE void Visit(Use use) const {
    if (PHI_UNLIKELY(is_wide())) return use(static_cast<const float*>(data));
    use(static_cast<const T*>(data));
  }
  HOSTDEVICE float At(int64_t row, int key) const { return ValueOf(BitsAt(row, key)); }
  // At in two steps, of which only the second waits for the load.
  HOSTDEVICE uint32_t BitsAt(int64_t row, int key) const {
    const int64_t i = row + key * key_stride;
    if (sizeof(T) == 4 || is_wide())
      return detail::BitCast<uint32_t>(static_cast<const float*>(data)[i]);
    return static_cast<const uint16_t*>(data)[i];
  }
  HOSTDEVICE float ValueOf(uint32_t bits) const {
    if constexpr (sizeof(T) == 2) {
      if (!is_wide()) return detail::BitCast<T>(static_cast<uint16_t>(bits));
    }
    return detail::BitCast<float>(bits);
  }
  // Than T.
  HOSTDEVICE bool is_wide() const { return sizeof(T) == 2 && is_float32; }

  const void* data = nullptr;
  int64_t sequence_stride = 0;
  int64_t head_stride = 0;
  int64_t query_stride = 0;
  int key_stride = 0;  // or 1
  bool is_float32 = false;
};

HOSTDEVICE inline bool HidesKey(float bias) { return bias == numeric::kLowest<float>; }

template <typename T>
struct Problem {
  // How many keys a query sees. Under a causal mask, the last query lines up with the last key.
  HOSTDEVICE int KeysSeenBy(int query, int query_count, int key_count) const {
    if (!is_causal) return key_count;
    return Sequences::Clamp(query + 1 - query_count + key_count, 0, key_count);
  }
  // What only paged_attention's kernels can do on the GPU.
  HOSTDEVICE bool NeedsPaged() const {
    return head_size > kMostDenseHeadSize || window != 0 || soft_cap != 0;
  }
  // Whether they take a sequence even so. That depends on nothing else in the batch, and so neither
  // do its bits.
  HOSTDEVICE bool IsPaged(int query_count, int key_count) const {
    return AreFewQueries(query_count, key_count, heads_per_key_head);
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
  int window = 0;  // the keys that a query sees, back from its own and with it; 0 for all
  float soft_cap = 0;
  float* lse = nullptr;  // [sequence, head, lse_length], if wanted
  int lse_length = 0;
  uint32_t* faults = nullptr;  // needed with offsets
};

template <typename T>
void Attend(const CPUContext& ctx, const Problem<T>& problem);
template <typename T>
void Attend(const GPUContext& ctx, const Problem<T>& problem);

}  // namespace phi::attention
