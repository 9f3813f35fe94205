#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/norm/features.h"
#include "phi/core/report_fault.h"
#include "phi/primitives/fast_divmod.h"

namespace phi::norm {

// The tables travel among the kernel's arguments, which a CUDA graph keeps.
inline constexpr int kMaxTables = 16;

// Ids of either width are read as 32-bit words.
using IdWord [[gnu::may_alias]] = int32_t;

// The source whose row is the sum of a token's embeddings. A token with an id out of range is void.
template <typename T>
struct EmbeddedRows {
  struct Table {
    const T* data;
    const IdWord* ids;
    uint64_t rows;
    bool has_int64_ids;
    bool has_one_sequence;  // which stands for every sequence of the batch
  };

  // BERT's three tables have their loads in flight together. Any more are added one by one.
  static constexpr int kUnrolled = 3;

  bool IsAlignedTo(int /*width*/) const {
    return table_addresses == nullptr &&
           std::all_of(tables, tables + count,
                       [](const Table& table) { return kps::IsAligned(table.data); });
  }

  Features features() const {
    return When(count != kUnrolled || table_addresses != nullptr, kAnyTables);
  }

  // Every thread looks up the ids, so few threads should share a row.
  static constexpr int BusyDepth(Features /*known*/) { return 3; }

  template <typename Fetch>
  HOSTDEVICE static void AnticipateShared(Features /*has*/, Fetch /*fetch*/) {}
  template <typename Fetch>
  HOSTDEVICE static void Anticipate(int64_t /*index*/, Features /*has*/, Fetch /*fetch*/) {}

  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE auto Read(Row& row, Features has) const {
    const Token token{row.index(), static_cast<int64_t>(sequence.Divmod(row.index())[1])};
    const int used = has & kAnyTables ? count : kUnrolled;
    Lookup lookups[kUnrolled] = {};
    for (int t = 0; t < kUnrolled; ++t) {
      if (t < used) lookups[t] = LookUp(t, token, has);
    }
    bool is_void = false;
    for (int t = 0; t < kUnrolled; ++t) is_void |= (t < used) & !lookups[t].IsInRange();
    PHI_NO_UNROLL
    for (int t = kUnrolled; t < used; ++t) is_void |= !LookUp(t, token, has).IsInRange();
    if (is_void && row.is_leader()) ReportFault();

    const auto load = [&](int t) {
      const T* data = lookups[t].Row(width);
      const bool is_there = !is_void && t < used;
      return row.Keep([=](auto spot) { return spot.LoadShared(data, is_there); });
    };
    const auto sums = [this, has, used, token, is_void, first = load(0), second = load(1),
                       third = load(2)](auto spot) {
      auto values = funcs::Widen(first(spot));
      const auto add = [&](const auto& loaded) {
        const auto terms = funcs::Widen(loaded);
        for (int i = 0; i < spot.kWidth; ++i) values[i] += terms[i];
      };
      add(second(spot));
      add(third(spot));
      PHI_NO_UNROLL
      for (int t = kUnrolled; t < used && !is_void; ++t)
        add(spot.LoadShared(LookUp(t, token, has).Row(width)));
      return values;
    };
    return funcs::SourceRow<decltype(sums)>{sums, is_void};
  }

  struct Token {
    int64_t index;
    int64_t position;  // in its sequence
  };

  // The id is left in words, since widening it would wait for its load.
  struct Lookup {
    HOSTDEVICE uint64_t id() const {
      return is_int64 ? uint64_t{static_cast<uint32_t>(high)} << 32 | static_cast<uint32_t>(low)
                      : int64_t{low};
    }
    HOSTDEVICE bool IsInRange() const { return id() < rows; }
    HOSTDEVICE const T* Row(int64_t width) const {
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
  };

  HOSTDEVICE Lookup LookUp(int t, const Token& token, Features has) const {
    const Table table = !(has & kAnyTables) || table_addresses == nullptr
                            ? tables[t]
                            : Table{table_addresses[t], id_addresses[t], UINT64_MAX, true, false};
    const int64_t place = table.has_one_sequence ? token.position : token.index;
    const IdWord* words = table.ids + (place << table.has_int64_ids);
    return {table.data, table.rows, words[0], words[table.has_int64_ids ? 1 : 0],
            table.has_int64_ids};
  }

  HOSTDEVICE void ReportFault() const {
    if (data_faults != nullptr) ReportDataFault(data_faults, kEmbeddingIdFault);
  }

  int count;
  int64_t width;
  uint32_t* data_faults = nullptr;
  kps::Divider<uint64_t> sequence{};
  // The raw-pointer functor has these arrays, in device memory, in place of `tables`.
  const T* const* table_addresses = nullptr;
  const IdWord* const* id_addresses = nullptr;
  Table tables[kMaxTables] = {};
};

}  // namespace phi::norm
