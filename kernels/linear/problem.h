// What linear computes, and the arithmetic after the sum, which both backends share.
#pragma once

#include <cstdint>

#include "phi/core/cpu_context.h"
#include "phi/core/gpu_context.h"
#include "phi/funcs/activation.h"

namespace phi::linear {

enum class Activation : uint8_t { kNone, kRelu, kSilu, kGelu, kGeluTanh, kSwiglu, kGegluTanh };

// The weight then has a gate's row and an up row for each output.
HOSTDEVICE inline bool IsGated(Activation activation) { return activation >= Activation::kSwiglu; }

// Calls use(the function, whether it is for a gate), so that a loop in `use` has no branch. The
// function is as accurate as a result in T needs.
template <typename T, typename Use>
HOSTDEVICE PHI_ALWAYS_INLINE void WithActivation(Activation activation, Use use) {
  const funcs::ApproximateGelu<float> gelu_tanh;
  switch (activation) {
    case Activation::kNone:
      return;
    case Activation::kRelu:
      return use([](float x) { return x < 0 ? 0 : x; }, std::false_type());
    case Activation::kSilu:
      return use(funcs::Silu<T>(), std::false_type());
    case Activation::kGelu:
      return use([](float x) { return funcs::Gelu<T>::OfWide(x); }, std::false_type());
    case Activation::kGeluTanh:
      return use(gelu_tanh, std::false_type());
    case Activation::kSwiglu:
      return use(funcs::Silu<T>(), std::true_type());
    case Activation::kGegluTanh:
      return use(gelu_tanh, std::true_type());
  }
}

// Rows of T, or of float32.
template <typename T>
struct FloatRows {
  // Calls use(a pointer to the first element, in its type).
  template <typename Use>
  HOSTDEVICE PHI_ALWAYS_INLINE void WithElements(Use use) const {
    if (sizeof(T) == 4 || is_float32) return use(static_cast<float*>(data));
    use(static_cast<T*>(data));
  }
  HOSTDEVICE float At(int64_t row, int64_t column) const {
    float value = 0;
    WithElements(
        [&](const auto* first) { value = static_cast<float>(first[row * stride + column]); });
    return value;
  }

  void* data;  // null if the tensor is absent
  int64_t stride;
  bool is_float32;
};

// All that follows the sums. It is the same whatever form the weights have.
template <typename T>
struct Outputs {
  HOSTDEVICE int weight_rows() const { return IsGated(activation) ? 2 * outputs : outputs; }

  int tokens;
  int outputs;
  Activation activation;
  float alpha;
  FloatRows<T> bias;
  FloatRows<T> residual;
  FloatRows<T> out;
};

template <typename T>
struct Problem : Outputs<T> {
  int depth;
  const T* x;
  int64_t x_stride;
  const T* weight;
  int64_t weight_stride;
};

template <typename T>
void Multiply(const CPUContext& ctx, const Problem<T>& p);
template <typename T>
void Multiply(const GPUContext& ctx, const Problem<T>& given);

}  // namespace phi::linear
