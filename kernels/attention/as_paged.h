// On the GPU, paged_attention's kernels take the sequences that Problem::IsPaged picks. They see
// each as one long page.
#pragma once

#include "kernels/attention/attention.h"
#include "kernels/attention/paged/scratch.h"

namespace phi::attention {

// Of the call's sequences. It reads no tensor, so the offsets only have to be null or not.
struct PagedShare {
  template <typename T>
  explicit PagedShare(const Problem<T>& p) {
    const bool is_ragged = p.queries.offsets != nullptr;
    int64_t queries = p.queries.longest;
    is_all = p.NeedsPaged() || (!is_ragged && p.IsPaged(p.queries.longest, p.keys.longest));
    is_some = is_all || (is_ragged && p.IsPaged(1, p.keys.longest));
    if (!is_all) queries = std::min<int64_t>(queries, kFewQueries);
    tokens = static_cast<int>(
        std::min<int64_t>(queries * p.batch, is_ragged ? p.queries.total : INT32_MAX));
    if (is_some)
      scratch_bytes =
          paged::ScratchLayout(int64_t{tokens} * p.heads, p.head_size, p.keys.longest).bytes();
  }

  bool is_all;
  bool is_some;  // as far as the host can tell
  int tokens;    // of queries, at most
  size_t scratch_bytes = 0;
};

template <typename T>
paged::Problem<T> AsPaged(const Problem<T>& p, const PagedShare& share) {
  const auto cache = [](const Heads<const T>& heads) -> funcs::PagedCache<const char> {
    constexpr int64_t kSize = sizeof(T);
    return {reinterpret_cast<const char*>(heads.data),
            heads.sequence_stride * kSize,
            heads.token_stride * kSize,
            heads.head_stride * kSize,
            nullptr,
            0};
  };
  paged::Problem<T> result{};
  result.is_dense = true;
  result.sequences = result.pages = p.batch;
  result.tokens = share.tokens;
  result.heads = p.heads;
  result.key_heads = p.heads / p.heads_per_key_head;
  result.head_size = p.head_size;
  result.most_keys = p.keys.longest;
  result.page_shift = __builtin_ctz(paged::kMostKeys);
  result.page_size = p.keys.offsets == nullptr ? p.keys.longest : p.keys.total;
  result.k = cache(p.k);
  result.v = cache(p.v);
  result.is_causal = p.is_causal;
  result.window = p.window == 0 ? paged::kMostKeys : std::min(p.window, paged::kMostKeys);
  result.scale = p.scale;
  result.soft_cap = p.soft_cap;
  result.lse = p.lse;
  result.q = {p.q.data, p.q.token_stride, p.q.head_stride};
  result.out = {p.out.data, p.out.token_stride, p.out.head_stride};
  result.dense = {p.queries, p.keys,       p.q.sequence_stride, p.out.sequence_stride,
                  p.bias,    p.lse_length, share.is_all};
  if (share.is_all) result.padding = &p;
  return result;
}

}  // namespace phi::attention
