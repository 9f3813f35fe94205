// Internal header: its names are not part of the API.
#pragma once

#include <algorithm>
#include <cstdint>

#include "phi/core/device_context.h"
#include "phi/core/report_fault.h"
#include "phi/funcs/norm/options.h"
#include "phi/funcs/norm/tuning.h"
#include "phi/primitives/computed_once.h"
#include "phi/primitives/fast_divmod.h"
#ifdef __CUDACC__
#include "phi/primitives/dependent_launch.cuh"
#include "phi/primitives/prefetch.cuh"
#endif

namespace phi::funcs::norm {

// The tables travel among the kernel's arguments, which a CUDA graph keeps.
inline constexpr int kMaxTables = 16;

// Ids of either width are read as 32-bit words.
using IdWord [[gnu::may_alias]] = int32_t;

// The loader whose row is the sum of a token's embeddings. A token with an id out of range is void.
template <typename T>
struct EmbeddingLoader {
  struct Table {
    const T* data;
    const IdWord* ids;
    uint64_t rows;
    bool has_int64_ids;
    bool has_one_sequence;  // which stands for every sequence of the batch
  };

  // BERT's three tables have their loads in flight together. Any more are added one by one.
  static constexpr int kUnrolled = 3;
  static constexpr uint32_t kIdLead = tuning::kIdLead;
  static constexpr uint32_t kRowLead = tuning::kRowLead;
  static constexpr uint32_t kIdsInLine = 8;  // at the least
  static_assert(kRowLead * kIdsInLine >= kIdLead);

  bool IsAlignedTo(int /*width*/) const {
    return table_addresses == nullptr &&
           std::all_of(tables, tables + count,
                       [](const Table& table) { return kps::IsAligned(table.data); });
  }

  Options options() const {
    const auto is_usual = [](const Table& table) {
      return table.rows > 0 && table.rows <= INT32_MAX;
    };
    return When(count != kUnrolled || table_addresses != nullptr ||
                    std::max(width, tokens) > INT32_MAX ||
                    !std::all_of(tables, tables + kUnrolled, is_usual),
                kAnyTables);
  }

  static constexpr int BusyDepth(Options /*known*/) { return tuning::BusyDepth::kEmbeddings; }

  template <typename Fetch>
  HOSTDEVICE static void AnticipateShared(Options /*has*/, Fetch /*fetch*/) {}

  // The first tokens fetch the ids and the rows that LookAhead does not.
  template <typename Fetch>
  HOSTDEVICE void Anticipate([[maybe_unused]] int64_t index, [[maybe_unused]] Options has,
                             [[maybe_unused]] Fetch fetch) const {
#ifdef __CUDA_ARCH__
    if ((has & kAnyTables) || index >= kRowLead) return;
    const auto first = static_cast<uint32_t>(index * kIdsInLine);
    for (int t = 0; t < kUnrolled; ++t) {
      const Table& table = tables[t];
      if (first < kIdLead && first < (table.has_one_sequence ? short_sequence.divisor : tokens))
        kps::PrefetchLineToL2(IdAt(table, first));
    }
    if (tables[0].has_one_sequence) return;
    const uint32_t id = kps::PeekBeforeWait(IdAt(tables[0], index));
    if (id < tables[0].rows) fetch(tables[0].data + kps::MultiplyWide(id, width));
#endif
  }

  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE auto Read(Row& row, Options has) const {
    const TokenPlace token = PlaceOf(row.index(), has);
    const int used = has & kAnyTables ? count : kUnrolled;
    Lookup lookups[kUnrolled] = {};
    for (int t = 0; t < kUnrolled; ++t) {
      if (t < used) lookups[t] = LookUp(t, token, has);
    }
    const auto fetch_later_row = LookAhead(token.index, has);
    bool is_void = false;
    for (int t = 0; t < kUnrolled; ++t) is_void |= (t < used) & !lookups[t].IsInRange();
    PHI_NO_UNROLL
    for (int t = kUnrolled; t < used; ++t) is_void |= !LookUp(t, token, has).IsInRange();
    if (is_void && row.is_leader()) ReportFault();

    const auto load = [&](int t) {
      const T* data = kps::ComputedOnce(lookups[t].Row(width));
      const bool is_there = !(has & kAnyTables) || (!is_void && t < used);
      return row.Keep([=](auto cursor) { return cursor.LoadShared(data, is_there); });
    };
    const auto sums = [this, has, used, token, is_void, first = load(0), second = load(1),
                       third = load(2)](auto cursor) {
      auto values = Widen(first(cursor));
      const auto add = [&](const auto& loaded) {
        const auto terms = Widen(loaded);
        for (int i = 0; i < cursor.kWidth; ++i) values[i] += terms[i];
      };
      add(second(cursor));
      add(third(cursor));
      PHI_NO_UNROLL
      for (int t = kUnrolled; t < used && !is_void; ++t)
        add(cursor.LoadShared(LookUp(t, token, has).Row(width)));
      return values;
    };
    fetch_later_row(row);
    return LoadedRow<decltype(sums)>{sums, is_void};
  }

  struct TokenPlace {
    int64_t index;
    int64_t position;  // in its sequence
  };

  HOSTDEVICE TokenPlace PlaceOf(int64_t index, Options has) const {
    if (has & kAnyTables) return {index, static_cast<int64_t>(sequence.Divmod(index)[1])};
    return {index, short_sequence.Divmod(index)[1]};
  }

  // The id is left in words, since widening it would wait for its load.
  struct Lookup {
    HOSTDEVICE uint64_t id() const {
      return is_int64 ? uint64_t{static_cast<uint32_t>(high)} << 32 | static_cast<uint32_t>(low)
                      : int64_t{low};
    }
    HOSTDEVICE bool IsInRange() const {
      if (!is_small) return id() < rows;
      return (static_cast<uint32_t>(low) < static_cast<uint32_t>(rows)) & (!is_int64 | (high == 0));
    }
    // For a wild id, a small table gives its first row, which spares the loads a condition.
    HOSTDEVICE const T* Row(int64_t width) const {
      if (is_small) return data + kps::MultiplyWide(IsInRange() ? low : 0, width);
#ifndef __CUDA_ARCH__
      if (!IsInRange()) return data;  // a wild row is never read, but C++ forbids even its address
#endif
      return data + id() * width;
    }

    const T* data;
    uint64_t rows;
    int32_t low;
    int32_t high;
    bool is_int64;
    bool is_small;  // both extents of the table fit in 31 bits
  };

  HOSTDEVICE Lookup LookUp(int t, const TokenPlace& token, Options has) const {
    const Table table = !(has & kAnyTables) || table_addresses == nullptr
                            ? tables[t]
                            : Table{table_addresses[t], id_addresses[t], UINT64_MAX, true, false};
    const int64_t place = table.has_one_sequence ? token.position : token.index;
    const IdWord* words =
        has & kAnyTables ? table.ids + (place << table.has_int64_ids) : IdAt(table, place);
    return {table.data,          table.rows,         words[0], words[table.has_int64_ids ? 1 : 0],
            table.has_int64_ids, !(has & kAnyTables)};
  }

  // Without kAnyTables.
  HOSTDEVICE static const IdWord* IdAt(const Table& table, uint32_t place) {
    return table.ids + (place << table.has_int64_ids);
  }

  // A token waits for memory twice, for its ids and then its rows. So it has L2 fetch the ids of a
  // far later token, and returns a function that fetches a nearer one's row of the first table.
  HOSTDEVICE auto LookAhead([[maybe_unused]] uint32_t token, [[maybe_unused]] Options has) const {
#ifdef __CUDA_ARCH__
    const uint32_t left = has & kAnyTables ? 0 : static_cast<uint32_t>(tokens) - token;
    if (token % kIdsInLine == 0 && left > kIdLead) {
      for (int t = 0; t < kUnrolled; ++t) {
        if (!tables[t].has_one_sequence) kps::PrefetchLineToL2(IdAt(tables[t], token + kIdLead));
      }
    }
    const bool fetches = left > kRowLead && !tables[0].has_one_sequence;
    // The low word will do for a hint.
    const uint32_t id = fetches ? *IdAt(tables[0], token + kRowLead) : UINT32_MAX;
    return [this, id](auto& row) {
      if (id >= static_cast<uint32_t>(tables[0].rows)) return;
      const T* data = kps::ComputedOnce(tables[0].data + kps::MultiplyWide(id, width));
      row.ForEach([&](auto cursor) {
        if (cursor.exists()) kps::PrefetchLineToL2(data + cursor.column);
      });
    };
#else
    return [](auto& /*row*/) {};
#endif
  }

  HOSTDEVICE void ReportFault() const {
    if (data_faults != nullptr) ReportDataFault(data_faults, kEmbeddingIdFault);
  }

  int count;
  int64_t width;
  uint32_t* data_faults = nullptr;
  kps::Divider<uint64_t> sequence{};
  kps::Divider<uint32_t> short_sequence{};  // the same, if `tokens` fits
  int64_t tokens = 0;
  // The raw-pointer functor has these arrays, in device memory, in place of `tables`.
  const T* const* table_addresses = nullptr;
  const IdWord* const* id_addresses = nullptr;
  Table tables[kMaxTables] = {};
};

}  // namespace phi::funcs::norm
