// What a row op may tell the GPU's engine. Each member is optional, and none changes a result.
//
//   Member                     Meaning                                               Without it
//   IsAlignedTo(n)             All that it loads and stores is aligned to n elements  false
//   Anticipate(index, fetch)   Calls fetch(data) for each row that row `index` loads  No prefetch
//   AnticipateShared(fetch)    The same for what all rows load                        No prefetch
//   kBusyDepth                 The vectors per thread that suit a large batch, 1 to 4 2
//   kSharesLittle              All rows share at most two vectors for each cursor     false
//   kLetsNextStart             A product follows it, so a few rows let that launch    false
//   General()                  The op in the form to compile for rare widths          The op itself
//
// The members above are part of the API, and the names below are internal.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "phi/common/macros.h"

namespace phi::funcs::detail {

template <template <typename> class Use, typename Op, typename = void>
inline constexpr bool kHasHook = false;
template <template <typename> class Use, typename Op>
inline constexpr bool kHasHook<Use, Op, std::void_t<Use<Op>>> = true;

struct NoFetch {
  HOSTDEVICE void operator()(const void* /*data*/) const {}
};

template <typename Op>
using IsAlignedToHook = decltype(std::declval<const Op&>().IsAlignedTo(1));
template <typename Op>
using AnticipateHook = decltype(std::declval<const Op&>().Anticipate(int64_t{}, NoFetch()));
template <typename Op>
using AnticipateSharedHook = decltype(std::declval<const Op&>().AnticipateShared(NoFetch()));
template <typename Op>
using GeneralHook = decltype(std::declval<const Op&>().General());

template <typename Op, typename = void>
inline constexpr int kBusyDepthOf = 2;
template <typename Op>
inline constexpr int kBusyDepthOf<Op, std::void_t<decltype(Op::kBusyDepth)>> = Op::kBusyDepth;

template <typename Op, typename = void>
inline constexpr bool kSharesLittleOf = false;
template <typename Op>
inline constexpr bool kSharesLittleOf<Op, std::void_t<decltype(Op::kSharesLittle)>> =
    Op::kSharesLittle;

template <typename Op, typename = void>
inline constexpr bool kLetsNextStartOf = false;
template <typename Op>
inline constexpr bool kLetsNextStartOf<Op, std::void_t<decltype(Op::kLetsNextStart)>> =
    Op::kLetsNextStart;

template <typename Op, typename Fetch>
HOSTDEVICE void Anticipate(const Op& op, [[maybe_unused]] int64_t index,
                           [[maybe_unused]] Fetch fetch) {
  if constexpr (kHasHook<AnticipateHook, Op>) op.Anticipate(index, fetch);
}

template <typename Op, typename Fetch>
HOSTDEVICE void AnticipateShared(const Op& op, [[maybe_unused]] Fetch fetch) {
  if constexpr (kHasHook<AnticipateSharedHook, Op>) op.AnticipateShared(fetch);
}

template <typename Op>
auto GeneralFormOf(const Op& op) {
  if constexpr (kHasHook<GeneralHook, Op>) {
    return op.General();
  } else {
    return op;
  }
}

}  // namespace phi::funcs::detail
