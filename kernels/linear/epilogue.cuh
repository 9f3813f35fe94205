// From a warp's sums, for 16 rows of weights and some tokens, to its results. If they are gated, a
// lane's upper row is a gate and its lower row the up that goes with it.
//
// Every rounding is spelled out, so that all tiles and both stores give the same bits.
#pragma once

#include "kernels/linear/problem.h"
#include "phi/primitives/mma.cuh"

namespace phi::linear {

// Its sums may reach past the ranges that it stores, on either side.
struct Tile {
  int first_token;
  int end_token;
  int first_output;  // of its sums
  int first_stored;
  int end_output;
  int expert = 0;
};

template <typename T, int kTokens>
class Epilogue {
 public:
  using Sums = kps::Accumulator<kTokens>;

  // The warp's upper 8 rows start at output `upper`, and unless they are gated its lower 8 at
  // `lower`. It begins to load the bias, so a caller with registers to spare makes it before the
  // main loop.
  __device__ Epilogue(const Outputs<T>& p, const Tile& tile, int first_token, int upper, int lower)
      : p_(p), token_(first_token + Sums::FirstColumn()) {
    const bool is_gated = IsGated(p.activation);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      outputs_[half] = (half == 0 || is_gated ? upper : lower) + Sums::Row(0);
      const bool exists = outputs_[half] >= tile.first_stored && outputs_[half] < tile.end_output,
                 is_up = is_gated && half == 1;
      biases_[half] = exists && p.bias.data != nullptr
                          ? p.bias.At(tile.expert, outputs_[half] + (is_up ? p.outputs : 0))
                          : 0;
      tokens_[half] = exists && !is_up ? tile.end_token - token_ : 0;
    }
  }

  // All that comes before the residual.
  __device__ void Activate(Sums& sums) const {
    // Even with no bias, since that makes -0 the +0 that it is in a tile whose depth is padded.
#pragma unroll
    for (int i = 0; i < Sums::kCount; ++i) sums[i] = __fadd_rn(sums[i], biases_[Sums::HalfOf(i)]);
    WithActivation<T>(p_.activation, [&](auto activate, auto is_gate) {
#pragma unroll
      for (int i = 0; i < Sums::kCount; ++i) {
        if (!is_gate.value) {
          sums[i] = activate(sums[i]);
        } else if (Sums::HalfOf(i) == 0) {
          sums[i] = __fmul_rn(activate(sums[i]), sums[i + 2]);
        }
      }
    });
    if (p_.alpha != 1) {
#pragma unroll
      for (float& value : sums.values) value = __fmul_rn(value, p_.alpha);
    }
  }

  // Apart, these two let the residuals be on their way during the main loop.
  __device__ void LoadResiduals(Sums& residuals) const {
    ForEachResidual([&](int i, float residual) { residuals[i] = residual; });
  }
  __device__ void AddResiduals(Sums& sums, const Sums& residuals) const {
#pragma unroll
    for (int i = 0; i < Sums::kCount && p_.residual.data != nullptr; ++i)
      sums[i] = __fadd_rn(sums[i], residuals[i]);
  }
  __device__ void AddResiduals(Sums& sums) const {
    ForEachResidual([&](int i, float residual) { sums[i] = __fadd_rn(sums[i], residual); });
  }

  // An element at a time, so any alignment will do.
  __device__ void Store(const Sums& sums) const {
    ForEachElement(p_.out, [&](int i, bool exists, auto* element) {
      if (exists) *element = static_cast<std::decay_t<decltype(*element)>>(sums[i]);
    });
  }

 private:
  // Calls use(i, the residual of sum i).
  template <typename Use>
  __device__ void ForEachResidual(Use use) const {
    if (p_.residual.data == nullptr) return;
    ForEachElement(p_.residual, [&](int i, bool exists, const auto* element) {
      using Element = std::decay_t<decltype(*element)>;
      use(i, static_cast<float>(exists ? *element : Element{}));
    });
  }

  template <typename Use>
  __device__ void ForEachElement(const FloatRows<T>& rows, Use use) const {
    rows.WithElements([&](auto* first) {
      first += token_ * rows.stride;
#pragma unroll
      for (int i = 0; i < Sums::kCount; ++i) {
        const int half = Sums::HalfOf(i), step = Sums::ColumnStep(i);
        use(i, step < tokens_[half], first + outputs_[half] + step * rows.stride);
      }
    });
  }

  const Outputs<T>& p_;
  int token_;  // the lane's first
  int outputs_[2];
  int tokens_[2];  // from token_ on, that this half stores
  float biases_[2];
};

}  // namespace phi::linear
