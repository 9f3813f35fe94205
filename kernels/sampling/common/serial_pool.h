#pragma once

#include "kernels/sampling/common/nucleus.h"
#include "kernels/sampling/common/serial_row.h"

namespace phi::sampling {

// The Pool of nucleus.h at its plainest: each question is one pass over the row.
template <typename T, typename Weights>
class SerialPool {
 public:
  SerialPool(const T* row, int size, Weights weights, Token cut)
      : row_(row), size_(size), weights_(weights), cut_(cut), mass_(MassBefore(cut_)) {}

  Mass mass() const { return mass_; }
  Mass MassOf(Token token) const { return sampling::MassOf(weights_(token.value)); }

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

  Token Best() const { return BestOf(row_, size_); }

 private:
  Token TokenAt(int index) const { return {row_[index], index}; }

  Mass MassIfBefore(int index, Token cut) const {
    const Token token = TokenAt(index);
    return token.Precedes(cut) ? MassOf(token) : 0;
  }

  Mass MassBefore(Token cut) const {
    Mass total = 0;
    for (int index = 0; index < size_; ++index) total += MassIfBefore(index, cut);
    return total;
  }

  const T* row_;
  int size_;
  Weights weights_;
  Token cut_;
  Mass mass_;
};

}  // namespace phi::sampling
