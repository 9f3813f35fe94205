#include <algorithm>
#include <functional>
#include <vector>

#include "kernels/sampling/top_p_sampling_impl.h"
#include "phi/core/logging.h"
#include "phi/core/report_fault.h"

namespace phi::sampling {
namespace {

// The Pool of nucleus.h at its plainest: each question is one pass over the row.
template <typename T>
class SerialPool {
 public:
  SerialPool(const T* row, int size, float threshold)
      : row_(row), size_(size), cut_(Token::LastWithValue(threshold)), mass_(MassBefore(cut_)) {}

  Mass mass() const { return mass_; }

  Candidate Find(Mass target) const {
    for (int index = 0; index < size_; ++index) {
      const Mass mass = MassIfBefore(index, cut_);
      if (target < mass) return {TokenAt(index), target};
      target -= mass;
    }
    return {Unusable(), 0};  // only if the row changed during the call
  }

  bool Narrow(Token cut, Mass cut_mass, Mass at_least) {
    if (mass_ - cut_mass < at_least) return false;
    const Mass mass = MassBefore(cut);
    if (mass < at_least) return false;
    cut_ = cut;
    mass_ = mass;
    return true;
  }

  Token Best() const {
    uint64_t best = 0;
    for (int index = 0; index < size_; ++index) best = std::max(best, TokenAt(index).Key());
    return TokenAt(Token::FromKey(best).index);
  }

 private:
  Token TokenAt(int index) const { return {row_[index], index}; }

  Mass MassIfBefore(int index, Token cut) const {
    const Token token = TokenAt(index);
    return MassOf(token.value) * static_cast<Mass>(token.Precedes(cut));
  }

  Mass MassBefore(Token cut) const {
    Mass total = 0;
    for (int index = 0; index < size_; ++index) total += MassIfBefore(index, cut);
    return total;
  }

  const T* row_;
  int size_;
  Token cut_;
  Mass mass_;
};

}  // namespace

template <typename T>
void SampleRows(const CPUContext& /*ctx*/, const TopPCall<T>& call) {
  VLOG(3) << "top_p_sampling variant: serial";
  for (int64_t row = 0; row < call.x.count; ++row) {
    const RowRandomness randomness = call.RandomnessOf(row, call.random.stream);
    SerialPool<T> pool(call.x[row], call.x.vocabulary, call.thresholds[row]);
    const Token token = SampleNucleus(pool, call.ps[row], call.truncated, [&](int round) {
      const kps::Bits128 bits = randomness.Block(round / 2);
      return round % 2 == 0 ? bits.low : bits.high;
    });
    if (!call.Write(row, token)) ReportDataFault(call.data_faults, kSamplingRowFault);
  }
}

template <typename T>
void SelectTopK(const CPUContext& /*ctx*/, const TopKCall<T>& call) {
  std::vector<uint64_t> best(call.k);  // a heap, with the worst key on top
  for (int64_t row = 0; row < call.x.count; ++row) {
    std::fill(best.begin(), best.end(), 0);  // below every token's key
    for (int index = 0; index < call.x.vocabulary; ++index) {
      const uint64_t key = Token{call.x[row][index], index}.Key();
      if (key < best.front()) continue;
      std::pop_heap(best.begin(), best.end(), std::greater<>());
      best.back() = key;
      std::push_heap(best.begin(), best.end(), std::greater<>());
    }
    std::sort_heap(best.begin(), best.end(), std::greater<>());
    for (int rank = 0; rank < call.k; ++rank) call.Write(row, rank, best[rank]);
  }
}

}  // namespace phi::sampling

PD_REGISTER_KERNEL(top_p_sampling, CPU, ALL_LAYOUT, phi::TopPSamplingKernel, float, phi::float16,
                   phi::bfloat16) {
  phi::sampling::DescribeIntegerSlots(kernel);
}
