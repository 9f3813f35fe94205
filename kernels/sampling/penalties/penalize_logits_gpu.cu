// penalize_logits on the GPU. A block counts a row's tokens in a hash table in shared memory, and
// then changes each of their logits once. The ids are dealt into classes by their low bits, so that
// several blocks can share a row, and so that a class of any history fits the table.
#include <algorithm>

#include "kernels/sampling/penalties/penalize_logits_call.h"
#include "phi/core/launch.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/dynamic_shared.cuh"
#include "phi/primitives/prefetch.cuh"
#include "phi/primitives/warp.cuh"

namespace phi::sampling {
namespace {

constexpr int kThreads = 512;
// Loads that a thread has in flight.
constexpr int kBatch = 4;
// An SM scatters about one access in a clock, so a row spreads over idle SMs until each has this
// many tokens.
constexpr int kFewestTokensPerBlock = 256;

// The ids whose lowest `bits` are `residue`.
struct IdClass {
  __device__ bool Has(int id) const { return (id & ((1 << bits) - 1)) == residue; }

  int bits;
  int residue;
};

class CountTable {
 public:
  struct alignas(8) Slot {
    int id;  // or -1
    uint32_t count;
  };
  static constexpr int kMostSlots = 8192;

  // At most half full, where that is possible.
  HOSTDEVICE static int SlotsFor(int tokens) {
    int slots = kBatch * kThreads;
    while (slots < kMostSlots && slots / 2 < tokens) slots *= 2;
    return slots;
  }

  // Every thread of the block must construct it.
  __device__ CountTable(int size, int class_bits)
      : slots_(&kps::DynamicShared<Slot>()), size_(size), class_bits_(class_bits) {
    // Each thread clears the slots that it has read.
    for (int i = threadIdx.x; i < size; i += kThreads) slots_[i] = {-1, 0};
    __syncthreads();
  }

  // Adds the ids that are not -1, and counts those from `first_counted` on. The whole warp probes
  // in step, since lanes that left the loop one by one would not meet again. False if it is too
  // full.
  __device__ bool WarpAdd(int (&ids)[kBatch], int first_counted) const {
#pragma unroll 1
    for (int probe = 0; probe < kMostProbes; ++probe) {
      Slot* slots[kBatch];
      int holders[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        // The multiplier is odd, so ids never collide in a class that has no more ids than slots.
        const uint32_t place = (ids[i] >> class_bits_) * 0x9E3779B1U + probe * (probe + 1) / 2;
        slots[i] = &slots_[place & (size_ - 1)];
        holders[i] = ids[i] >= 0 ? atomicCAS(&slots[i]->id, -1, ids[i]) : -1;
      }
      bool has_more = false;
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const bool is_placed = holders[i] == -1 || holders[i] == ids[i];
        if (is_placed && ids[i] >= 0 && i >= first_counted) atomicAdd(&slots[i]->count, 1);
        if (is_placed) ids[i] = -1;
        has_more |= !is_placed;
      }
      if (kps::WarpBallot(has_more) == 0) return true;
    }
    return false;
  }

  // After a barrier.
  template <typename T>
  __device__ void Apply(const Penalties& penalties, T* logits) const {
    for (int first = threadIdx.x; first < size_; first += kBatch * kThreads) {
      Slot slots[kBatch];
      T values[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        slots[i] = slots_[first + i * kThreads];
        if (slots[i].id >= 0) values[i] = logits[slots[i].id];
      }
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        if (slots[i].id >= 0) logits[slots[i].id] = penalties.Apply(values[i], slots[i].count);
      }
    }
  }

 private:
  static constexpr int kMostProbes = 64;

  Slot* slots_;
  int size_;
  int class_bits_;
};

// Returns false, with nothing changed, if the class has too many ids.
template <typename Id, typename T>
__device__ bool PenalizeClass(const PenaltyCall<T>& call, int64_t row, const History& history,
                              IdClass ids, int slots) {
  T* logits = call.logits + row * call.stride;
  const Id* tokens = static_cast<const Id*>(call.tokens.data) + row * call.token_stride;
  const CountTable table(slots, ids.bits);
  bool fits = true;
  for (int64_t start = history.begin; start < history.end && fits; start += kBatch * kThreads) {
    const int64_t first = start + threadIdx.x;
    Id loaded[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i)
      loaded[i] = first + i * kThreads < history.end ? tokens[first + i * kThreads] : -1;
    int batch[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      const int id = call.InVocabulary(loaded[i]);
      batch[i] = ids.Has(id) ? id : -1;
      kps::PrefetchLineToL2If(batch[i] >= 0, logits + batch[i]);
    }
    const int64_t prompt_left = max(history.output - first, int64_t{0});
    fits = table.WarpAdd(batch, static_cast<int>(numeric::DivUp(prompt_left, kThreads)));
  }
  if (__syncthreads_and(fits) == 0) return false;
  table.Apply(history.penalties, logits);
  return true;
}

// A row has 2^block_bits blocks.
template <typename T, typename Id>
__global__ __launch_bounds__(kThreads,
                             2) void PenalizeHistories(const __grid_constant__ PenaltyCall<T> call,
                                                       int block_bits) {
  const int64_t row = blockIdx.x >> block_bits;
  IdClass ids{block_bits, static_cast<int>(blockIdx.x) & ((1 << block_bits) - 1)};
  // The tokens' addresses depend on the settings, so this takes one wait for memory off the chain.
  const int first_token = threadIdx.x * static_cast<int>(kps::kLineBytes / sizeof(Id));
  kps::PrefetchLineToL2If(
      first_token < min(call.most_tokens, kBatch * kThreads),
      static_cast<const Id*>(call.tokens.data) + row * call.token_stride + first_token);
  kps::WarmArgument(call);
  kps::WaitForPriorKernel();
  const History history = call.HistoryOf(row);
  if (history.faults != 0 && threadIdx.x == 0) ReportDataFault(call.data_faults, history.faults);
  const int tokens = history.end - history.begin;
  if (tokens == 0) return;

  // A class that is too large is halved, and the halves are taken in turn, depth first.
  const int slots = CountTable::SlotsFor(tokens >> block_bits);
  for (;;) {
    const bool should_fit = tokens >> ids.bits <= slots / 2 || call.vocabulary >> ids.bits <= slots;
    if (!should_fit || !PenalizeClass<Id>(call, row, history, ids, slots)) {
      ++ids.bits;
      continue;
    }
    while (ids.bits > block_bits && ids.residue >> (ids.bits - 1) != 0)
      ids.residue -= 1 << --ids.bits;
    if (ids.bits == block_bits) return;
    ids.residue += 1 << (ids.bits - 1);
  }
}

}  // namespace

template <typename T>
void PenalizeRows(const GPUContext& ctx, const PenaltyCall<T>& call) {
  int block_bits = 0;
  while (call.rows << block_bits <= ctx.GetSMCount() / 2 &&
         call.most_tokens >> block_bits > kFewestTokensPerBlock) {
    ++block_bits;
  }
  const int bytes = CountTable::SlotsFor(call.most_tokens >> block_bits) * sizeof(CountTable::Slot);
  const LaunchShape shape{call.rows << block_bits, kThreads, 1, bytes};
  if (call.tokens.are_wide)
    return Launch<PenalizeHistories<T, int64_t>>(ctx, shape, call, block_bits);
  Launch<PenalizeHistories<T, int32_t>>(ctx, shape, call, block_bits);
}

template void PenalizeRows(const GPUContext&, const PenaltyCall<float>&);
template void PenalizeRows(const GPUContext&, const PenaltyCall<float16>&);
template void PenalizeRows(const GPUContext&, const PenaltyCall<bfloat16>&);

}  // namespace phi::sampling
