// rope_cache_append: norm, rotation and the cache's write in one launch. On the GPU a few
// neighbouring lanes take a head, and each has a group of its pairs (pairs.h, cache_append.h).
#include <algorithm>
#include <vector>

#include "kernels/rope/cache_append.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/for_range.h"
#include "phi/kernels/rope_kernel.h"
#include "phi/primitives/fast_divmod.h"

#ifdef __CUDACC__
#include "phi/primitives/prefetch.cuh"
#include "phi/primitives/warp.cuh"
#endif

namespace phi {
namespace rope {
namespace {

template <typename T>
void Append(const CPUContext& /*ctx*/, const CacheAppend<T>& p) {
  std::vector<AppendedGroup<T, false>> groups;
  for (int64_t token = 0; token < p.tokens; ++token) {
    for (int head = 0; head < p.all_heads(); ++head) {
      groups.clear();
      for (int group = 0; group < p.pairing.groups(); ++group)
        groups.emplace_back(p, token, head, group);
      Squares squares{};
      for (const auto& group : groups) squares = squares + group.SumOfSquares();
      for (auto& group : groups) group.Finish(squares);
    }
  }
}

#ifdef __CUDACC__
// Small, so that a single token's heads spread over a few SMs.
constexpr int kThreads = 128;
// In a decode, attention may then plan while this kernel still waits.
constexpr int kMostTokensToLetNextStart = 64;
// A thread waits for its position, and then for its angles, with no load of its own in flight. So
// it asks L2 for its head of the token that is this far ahead.
constexpr int64_t kLookaheadBytes = 2 << 20;

// A head has 2^lane_shift lanes, of which the last may be spare.
template <typename T, bool kIsAligned>
__global__ __launch_bounds__(kThreads) void AppendHeads(const __grid_constant__ CacheAppend<T> p,
                                                        kps::Divider<uint32_t> all_heads,
                                                        int lane_shift, int lookahead) {
  const uint64_t thread = uint64_t{blockIdx.x} * kThreads + threadIdx.x;
  const auto token_and_head = all_heads.Divmod(static_cast<uint32_t>(thread >> lane_shift));
  const int group = static_cast<int>(threadIdx.x) & ((1 << lane_shift) - 1);
  // Spare lanes take part in the sum, so they load a copy of something that exists.
  const bool exists = token_and_head[0] < p.tokens && group < p.pairing.groups();
  if (p.tokens <= kMostTokensToLetNextStart) kps::LetNextKernelStart();
  kps::WarmArgument(p);
  kps::WaitForPriorKernel();
  const int64_t later = int64_t{token_and_head[0]} + lookahead;
  const int column = group * static_cast<int>(kps::kLineBytes / sizeof(T));
  if (later < p.tokens && column < 2 * p.pairing.pairs)
    kps::PrefetchLineToL2(p.HeadAt(later, static_cast<int>(token_and_head[1])) + column);
  AppendedGroup<T, kIsAligned> own(p, exists ? token_and_head[0] : 0,
                                   static_cast<int>(token_and_head[1]), exists ? group : 0);
  Squares squares{};
  if (p.q_weight != nullptr || p.k_weight != nullptr) {
    squares = kps::WarpReduce(
        exists ? own.SumOfSquares() : squares, [](Squares a, Squares b) { return a + b; },
        1 << lane_shift);
  }
  if (exists) own.Finish(squares);
}

template <typename T>
void Append(const GPUContext& ctx, const CacheAppend<T>& p) {
  int lane_shift = 0;
  while (1 << lane_shift < p.pairing.groups()) ++lane_shift;
  const LaunchShape shape = GetGpuLaunchConfig1D(kThreads, p.tokens * p.all_heads() << lane_shift);
  const kps::Divider<uint32_t> all_heads(p.all_heads());
  const int64_t token_bytes = int64_t{p.all_heads()} * 2 * p.pairing.pairs * sizeof(T);
  const int lookahead = static_cast<int>(numeric::DivUp(kLookaheadBytes, token_bytes));
  if (p.IsAligned())
    return Launch<AppendHeads<T, true>>(ctx, shape, p, all_heads, lane_shift, lookahead);
  Launch<AppendHeads<T, false>>(ctx, shape, p, all_heads, lane_shift, lookahead);
}
#endif

// Copies one head of one slot.
struct CopyHead {
  HOSTDEVICE void operator()(size_t i) const {
    const auto slot = static_cast<int64_t>(i / heads), page = slot / page_size;
    const auto head = static_cast<int>(i % heads);
    memcpy(to.At(page, slot % page_size, head), from.At(page, slot % page_size, head), bytes);
  }

  funcs::PagedCache<const char> from;
  funcs::PagedCache<char> to;
  int64_t page_size;
  int64_t heads;
  size_t bytes;
};

// The cache to append to. An output in other memory than the input first becomes a copy of it.
template <typename Context>
funcs::PagedCache<char> CacheToWrite(const Context& ctx, const DenseTensor& cache,
                                     const optional<DenseTensor>& scale, DenseTensor* out) {
  const auto to = funcs::PagedCache<char>::Of(static_cast<char*>(out->data()), *out, scale);
  const auto* source = static_cast<const char*>(cache.data());
  if (to.data != source) {
    const DDim& dims = cache.dims();
    funcs::ForRange(ctx, cache.numel() / dims[3])(
        CopyHead{funcs::PagedCache<const char>::Of(source, cache, scale), to, dims[1], dims[2],
                 dims[3] * SizeOf(cache.dtype())});
  }
  return to;
}

}  // namespace
}  // namespace rope

template <typename T, typename Context>
void RopeCacheAppendKernel(const Context& ctx, const DenseTensor& q, const DenseTensor& k,
                           const DenseTensor& v, const DenseTensor& positions,
                           const optional<DenseTensor>& cos_sin, const DenseTensor& slots,
                           const DenseTensor& k_cache, const DenseTensor& v_cache,
                           const optional<DenseTensor>& q_weight,
                           const optional<DenseTensor>& k_weight,
                           const optional<DenseTensor>& k_scale,
                           const optional<DenseTensor>& v_scale, float epsilon, bool interleaved,
                           DenseTensor* q_out, DenseTensor* k_cache_out, DenseTensor* v_cache_out) {
  // A cache output with no memory means "in place". New memory would leave the engine's cache
  // stale.
  DenseTensor same_k = k_cache, same_v = v_cache;
  DenseTensor* k_out = k_cache_out && !k_cache_out->IsInitialized() ? &same_k : k_cache_out;
  DenseTensor* v_out = v_cache_out && !v_cache_out->IsInitialized() ? &same_v : v_cache_out;
  PHI_OPEN_KERNEL(rope_cache_append, T, RopeCacheAppendInferMeta, ctx, q, k, v, positions, cos_sin,
                  slots, k_cache, v_cache, q_weight, k_weight, k_scale, v_scale, epsilon,
                  interleaved, q_out, k_out, v_out);
  *k_cache_out = *k_out;
  *v_cache_out = *v_out;

  rope::CacheAppend<T> p{};
  p.tokens = q.dims()[0];
  p.heads = static_cast<int>(q.dims()[1]);
  p.key_heads = static_cast<int>(k.dims()[1]);
  p.pairing = {static_cast<int>(q.dims()[2] / 2),
               static_cast<int>(cos_sin ? cos_sin->dims()[1] / 2 : 0), interleaved};
  p.q = rope::TokenHeads<const T>::Of(q.data<T>(), q);
  p.k = rope::TokenHeads<const T>::Of(k.data<T>(), k);
  p.v = rope::TokenHeads<const T>::Of(v.data<T>(), v);
  p.q_out = rope::TokenHeads<T>::Of(q_out->data<T>(), *q_out);
  p.positions = rope::Indices::Of(positions);
  p.slots = rope::Indices::Of(slots);
  p.cos_sin = funcs::DataOrNull<float>(cos_sin);
  p.table_rows = cos_sin ? cos_sin->dims()[0] : 0;
  p.q_weight = funcs::DataOrNull<T>(q_weight);
  p.k_weight = funcs::DataOrNull<T>(k_weight);
  p.epsilon = epsilon;
  p.k_cache = rope::CacheToWrite(ctx, k_cache, k_scale, k_out);
  p.v_cache = rope::CacheToWrite(ctx, v_cache, v_scale, v_out);
  p.slot_count = k_cache.dims()[0] * k_cache.dims()[1];
  p.page_shift = funcs::PageShiftOf(k_cache);
  p.is_e4m3 = k_cache.dtype() == DataType::FLOAT8_E4M3FN;
  p.faults = ctx.data_fault_word();
  rope::Append(ctx, p);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(rope_cache_append, phi::RopeCacheAppendKernel, float, phi::float16,
                             phi::bfloat16) {}
