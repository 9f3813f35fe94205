// What paged_attention computes, and how both backends read its offsets, lengths and tables.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/attention/attention.h"
#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"
#include "phi/core/report_fault.h"
#include "phi/funcs/paged_cache.h"

namespace phi::attention::paged {

inline constexpr int kMostKeys = 1 << 30;

// How many keys a row of the tables has room for.
inline int MostKeys(const DDim& cache, const DDim& tables) {
  const int64_t entries = std::min<int64_t>(tables[1], kMostKeys);
  return static_cast<int>(std::min<int64_t>(entries * cache[1], kMostKeys));
}

struct KeyRange {
  HOSTDEVICE bool Holds(int first, int count = 1) const {
    return first >= begin && first + count <= end;
  }

  int begin;
  int end;
};

struct Sequence {
  int first_token;
  int queries;
  int keys;
  int first_key = 0;  // its place in the page, where dense sequences lie end to end
};

// All of a call that does not depend on its dtype.
struct Batch {
  // An offset out of range counts as 0. A sequence then ends at the largest offset so far, so
  // sequences never share a token, and leave none out between them.
  HOSTDEVICE int UsableOffset(int offset) const {
    return offset >= 0 && offset <= tokens ? offset : 0;
  }

  // [begin, end) are the tokens that it gets by that rule, and the rest is what the caller wrote. A
  // sequence that is at fault has no keys.
  HOSTDEVICE Sequence Checked(int begin, int end, int given_begin, int given_end, int given_keys,
                              uint32_t* found) const {
    uint32_t own = begin == given_begin && end == given_end ? 0 : kSequenceOffsetsFault;
    if (end > begin && (given_keys < 0 || given_keys > most_keys)) own |= kCacheIndexFault;
    *found |= own;
    return {begin, end - begin, own == 0 && end > begin ? given_keys : 0};
  }

  // The last query lines up with the last key.
  HOSTDEVICE KeyRange SeenBy(const Sequence& sequence, int query) const {
    const int next = sequence.keys - sequence.queries + query + 1;
    return {next > window ? next - window : 0, is_causal ? (next > 0 ? next : 0) : sequence.keys};
  }

  HOSTDEVICE const int32_t* TableEntry(int sequence, int key) const {
    return tables + sequence * table_stride + (key >> page_shift);
  }
  HOSTDEVICE int PlaceInPage(int key) const { return key & ((1 << page_shift) - 1); }
  HOSTDEVICE bool HasPage(int page) const { return page >= 0 && page < pages; }
  // A page that does not exist reads as zeros.
  HOSTDEVICE bool CheckPage(int page) const {
    if (PHI_UNLIKELY(!HasPage(page))) ReportDataFault(faults, kCacheIndexFault);
    return HasPage(page);
  }

  int sequences;
  int tokens;
  int heads;
  int key_heads;
  int head_size;
  const int32_t* offsets;
  const int32_t* lengths;
  const int32_t* tables;
  int64_t table_stride;
  int most_keys;  // that a row of the table has room for
  int pages;
  int page_shift;
  int page_size;
  bool is_dense;
  bool is_e4m3;
  funcs::PagedCache<const char> k, v;
  bool is_causal;
  int window;  // kMostKeys for none
  float scale;
  float soft_cap;
  const float* sinks;
  float* lse;
  uint32_t* faults;
};

// What a call of the dense ops has in place of offsets, lengths and tables (../as_paged.h).
// Sequence i is in page i.
template <typename T>
struct Dense {
  Sequences queries;
  Sequences keys;
  int64_t q_stride;  // from one sequence to the next
  int64_t out_stride;
  Bias<T> bias;
  int lse_length;
  bool takes_all;  // or only the sequences of few queries
};

template <typename T>
struct Problem : Batch {
  funcs::TokenHeads<const T> q;
  funcs::TokenHeads<T> out;
  Dense<T> dense;
  const attention::Problem<T>* padding;  // on the host: a dense call that needs FillPadding
};

template <typename T>
void Attend(const CPUContext& ctx, const Problem<T>& problem);
template <typename T>
void Attend(const GPUContext& ctx, const Problem<T>& problem);

}  // namespace phi::attention::paged
