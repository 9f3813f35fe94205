// The norms' tuning, from timings on an H100. None of it bears on a result's bits.
//
// Internal header: its names are not part of the API.
#pragma once

#include <cstdint>

namespace phi::funcs::norm::tuning {

// Vectors per thread in a large batch. The fewer bytes an element moves, the more its instructions
// count, and a deeper thread shares out its fixed work better.
struct BusyDepth {
  static constexpr int kWithResidual = 1;  // it moves up to four tensors, so memory is the limit
  static constexpr int kPlain = 2;
  static constexpr int kQuantized = 4;   // it writes only a byte for each element
  static constexpr int kEmbeddings = 3;  // every thread looks up the ids, so few should share a row
};

// How many tokens ahead the embedding norm has L2 fetch. About 4000 are in flight at once. A row's
// address needs its id, so the ids lead by more.
inline constexpr uint32_t kIdLead = 8192;
inline constexpr uint32_t kRowLead = 3072;

}  // namespace phi::funcs::norm::tuning
