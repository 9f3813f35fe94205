// The Pool of nucleus.h, for a team of blocks that shares one row.
//
// The row is divided into spans, at most one per thread of a block. The team reads it once, a warp
// per span, and every block gets each span's mass and maximum. Thread t then stands for span t.
// That is enough to find a candidate by reading one span, and to bound the mass ahead of it: a span
// whose maximum is behind the candidate has none. Spans are read again only while the bound is too
// loose.
//
// Every thread of the team calls every method with the same arguments, and gets the same result.
#pragma once

#include "kernels/sampling/nucleus.h"
#include "kernels/sampling/span_sum.cuh"
#include "kernels/sampling/team_plan.h"
#include "phi/primitives/block.cuh"
#include "phi/primitives/team.cuh"

namespace phi::sampling {

struct alignas(16) SpanReport {
  Mass mass;
  float max;
};

struct TeamPoolStorage {
  kps::BlockCollectives::Storage block;
  SpanReport spans[kMaxTeamBlockThreads];
  SpanReport rereads[2][kMaxTeamBlockThreads];
};

template <typename T>
class TeamPool {
 public:
  // Reads the row. This is the team's first exchange, in which each block also receives
  // `other_messages` that the caller has sent.
  __device__ TeamPool(kps::Team& team, TeamPoolStorage& storage, const T* row, int size,
                      const Spans& spans, float threshold, int other_messages)
      : team_(team),
        storage_(storage),
        block_(storage.block),
        row_(row, size, T(NAN)),
        spans_(spans),
        cut_(Token::LastWithValue(threshold)) {
    for (int span = team.warp_id(); span < spans.count; span += team.warp_count()) {
      float max = NAN;
      const Mass mass = WarpSumVectors(row_, Begin(span), Begin(span + 1), [&](float value, int) {
        max = fmaxf(max, value);
        return threshold;
      });
      team.WarpSendToAll(&storage.spans[span], {mass, kps::WarpMax(max)});
    }
    team.Receive(spans.count + other_messages);
    span_mass_ = my_span() < spans.count ? storage.spans[my_span()].mass : 0;
    prefix_ = block_.ExclusiveSum(span_mass_);
  }

  __device__ Mass mass() const { return prefix_.total; }

  __device__ Candidate Find(Mass target) {
    struct Spot {
      Mass target;
      int span;
    };
    // The subtraction wraps for spans past the target, so one comparison covers both ends.
    const Mass into_span = target - prefix_.before;
    const Spot spot = block_.Broadcast(into_span < span_mass_, Spot{into_span, my_span()});

    target = spot.target;
    const int end = Begin(spot.span + 1);
    for (int first = Begin(spot.span); first < end; first += blockDim.x) {
      // Threads past the span's end see later tokens, which cannot hold the target.
      const int vector = first + threadIdx.x;
      const auto values = row_.Load(min(vector, end));
      Mass masses[kWidth];
      Mass vector_mass = 0;
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        const Token token{values[i], row_.FirstIndex(vector) + i};
        masses[i] = MassOf(token.Precedes(cut_) ? token.value : 0);
        vector_mass += masses[i];
      }
      const auto [before, total] = block_.ExclusiveSum(vector_mass);
      if (target < total) {
        Candidate found{};
        Mass offset = target - before;
        const bool is_mine = offset < vector_mass;
        if (is_mine) {
#pragma unroll
          for (int i = 0; i < kWidth; ++i) {
            if (offset < masses[i]) found = {{values[i], row_.FirstIndex(vector) + i}, offset};
            offset -= masses[i];
          }
        }
        return block_.Broadcast(is_mine, found);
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
      const uint32_t cut_offset = row_.VectorOf(cut.index) - Begin(my_span());
      bound = span_mass_ - (cut_offset < spans_.vectors ? cut_mass : 0);
    }
    for (int done = 0, next = spans_.first_reread; done < spans_.count; next *= 2) {
      if (block_.Sum(bound) < at_least) return false;
      next = min(next, spans_.count);
      const SpanReport* reports = Reread(done, next, cut);
      if (done <= my_span() && my_span() < next) bound = reports[my_span()].mass;
      done = next;
    }

    const auto prefix = block_.ExclusiveSum(bound);
    if (prefix.total < at_least) return false;
    cut_ = cut;
    span_mass_ = bound;
    prefix_ = prefix;
    return true;
  }

  __device__ Token Best() {
    const int span = Token::FromKey(block_.Max(Token{MaxOf(my_span()), my_span()}.Key())).index;
    uint64_t best = 0;
    for (int i = kps::WarpId() * kps::kWarpSize; i < spans_.vectors; i += blockDim.x) {
      row_.template WarpForEachIndexed<1>(Begin(span) + i, [&](float value, int index) {
        best = ::max(best, Token{value, index}.Key());
      });
    }
    const int index = Token::FromKey(block_.Max(best)).index;
    return {row_[index], index};
  }

 private:
  static constexpr int kWidth = kps::VectorRow<T>::kWidth;

  __device__ static int my_span() { return static_cast<int>(threadIdx.x); }
  __device__ int Begin(int span) const { return span * spans_.vectors; }

  __device__ float MaxOf(int span) const {
    return span < spans_.count ? storage_.spans[span].max : NAN;
  }

  __device__ bool MayPrecede(int span, Token cut) const {
    return Token{MaxOf(span), row_.FirstIndex(Begin(span))}.Precedes(cut);
  }

  // One exchange: the exact mass ahead of `cut` in each span of [first, last).
  __device__ const SpanReport* Reread(int first, int last, Token cut) {
    SpanReport* inbox = storage_.rereads[team_.parity()];
    for (int span = first + team_.warp_id(); span < last; span += team_.warp_count()) {
      const Mass mass =
          MayPrecede(span, cut) ? WarpSumBefore(row_, Begin(span), Begin(span + 1), cut) : 0;
      team_.WarpSendToAll(&inbox[span], {mass, 0});
    }
    team_.Receive(last - first);
    return inbox;
  }

  kps::Team& team_;
  TeamPoolStorage& storage_;
  kps::BlockCollectives block_;
  const kps::VectorRow<T> row_;  // padded with NaN, which has no mass and is no maximum
  const Spans spans_;
  Token cut_;
  Mass span_mass_;
  kps::BlockCollectives::Prefix prefix_;
};

}  // namespace phi::sampling
