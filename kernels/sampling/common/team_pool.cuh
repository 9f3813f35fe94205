// The Pool of nucleus.h, for a team of blocks that shares one row.
//
// The team reads the row once, and every block gets each span's mass and maximum. Thread t then
// stands for span t. That is enough to find a candidate by reading one span, and to bound the mass
// ahead of it: a span whose maximum is behind the candidate has none. Spans are read again only
// while the bound is too loose.
//
// Every thread of the team calls every method with the same arguments, and gets the same result.
#pragma once

#include "kernels/sampling/common/nucleus.h"
#include "kernels/sampling/common/span_sum.cuh"
#include "kernels/sampling/common/team_row.cuh"

namespace phi::sampling {

// The mass of each span ahead of a cut, for two exchanges. Declare it __shared__.
struct RereadInbox {
  Mass masses[2][kMaxTeamBlockThreads];
};

template <typename Values, typename Weights>
class TeamPool {
 public:
  // An exchange has brought the row's reports, of each span's tokens before `cut`.
  __device__ TeamPool(TeamRow<Values>& row, RereadInbox& inbox, Weights weights, Token cut)
      : row_(row),
        inbox_(inbox),
        weights_(weights),
        cut_(cut),
        span_mass_(my_span() < row.spans.count ? row.reports()[my_span()].mass : 0),
        prefix_(row.block.ExclusiveSum(span_mass_)) {}

  __device__ Mass mass() const { return prefix_.total; }
  __device__ Mass MassOf(Token token) const { return sampling::MassOf(weights_(token.value)); }

  __device__ Candidate Find(Mass target) {
    struct InSpan {
      Mass target;
      int span;
    };
    // The subtraction wraps for spans past the target, so one comparison covers both ends.
    const Mass into_span = target - prefix_.before;
    const InSpan in_span =
        row_.block.Broadcast(into_span < span_mass_, InSpan{into_span, my_span()});

    target = in_span.target;
    const int end = row_.Begin(in_span.span + 1);
    for (int first = row_.Begin(in_span.span); first < end; first += blockDim.x) {
      // Threads past the span's end see later tokens, which cannot hold the target.
      const int vector = first + threadIdx.x;
      const auto values = row_.values.Load(min(vector, end));
      Mass masses[kWidth];
      Mass vector_mass = 0;
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        const Token token{values[i], row_.values.FirstIndex(vector) + i};
        masses[i] = sampling::MassOf(weights_(token.value, token.Precedes(cut_)));
        vector_mass += masses[i];
      }
      const auto [before, total] = row_.block.ExclusiveSum(vector_mass);
      if (target < total) {
        Candidate found{};
        Mass offset = target - before;
        const bool is_mine = offset < vector_mass;
        if (is_mine) {
#pragma unroll
          for (int i = 0; i < kWidth; ++i) {
            if (offset < masses[i])
              found = {{values[i], row_.values.FirstIndex(vector) + i}, offset};
            offset -= masses[i];
          }
        }
        return row_.block.Broadcast(is_mine, found);
      }
      target -= total;
    }
    return {Unusable(), 0};  // only if the row changed during the call
  }

  __device__ bool Narrow(Token cut, Mass cut_mass, Mass at_least) {
    if (mass() - cut_mass < at_least) return false;

    // The most that this thread's span can have ahead of the cut; exact once it has been reread.
    Mass bound = 0;
    if (MayPrecede(my_span(), cut)) {
      const uint32_t cut_offset = row_.values.VectorOf(cut.index) - row_.Begin(my_span());
      bound = span_mass_ - (cut_offset < row_.spans.vectors ? cut_mass : 0);
    }
    for (int done = 0, next = row_.spans.first_reread; done < row_.spans.count; next *= 2) {
      if (row_.block.Sum(bound) < at_least) return false;
      next = min(next, row_.spans.count);
      const Mass* masses = Reread(done, next, cut);
      if (done <= my_span() && my_span() < next) bound = masses[my_span()];
      done = next;
    }

    const auto prefix = row_.block.ExclusiveSum(bound);
    if (prefix.total < at_least) return false;
    cut_ = cut;
    span_mass_ = bound;
    prefix_ = prefix;
    return true;
  }

  __device__ Token Best() {
    return row_.BestIn(
        Token::FromKey(row_.block.Max(Token{MaxOf(my_span()), my_span()}.Key())).index);
  }

 private:
  static constexpr int kWidth = Values::kWidth;

  __device__ static int my_span() { return static_cast<int>(threadIdx.x); }

  __device__ float MaxOf(int span) const {
    return span < row_.spans.count ? row_.reports()[span].max : NAN;
  }

  __device__ bool MayPrecede(int span, Token cut) const {
    return Token{MaxOf(span), row_.values.FirstIndex(row_.Begin(span))}.Precedes(cut);
  }

  // One exchange: the exact mass ahead of `cut` in each span of [first, last).
  __device__ const Mass* Reread(int first, int last, Token cut) {
    Mass* inbox = inbox_.masses[row_.team.parity()];
    for (int span = first + row_.warp; span < last; span += row_.team.warp_count()) {
      const Mass mass = MayPrecede(span, cut) ? WarpSumBefore(row_.values, row_.Begin(span),
                                                              row_.Begin(span + 1), weights_, cut)
                                              : 0;
      row_.team.WarpSendToAll(&inbox[span], mass);
    }
    row_.team.Receive(last - first, sizeof(Mass));
    return inbox;
  }

  TeamRow<Values>& row_;
  RereadInbox& inbox_;
  const Weights weights_;
  Token cut_;
  Mass span_mass_;
  kps::BlockCollectives::Prefix prefix_;
};

}  // namespace phi::sampling
