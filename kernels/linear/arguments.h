// The arguments that linear, quant_linear and grouped_linear have in common.
#pragma once

#include <optional>
#include <string_view>

#include "kernels/linear/problem.h"
#include "phi/core/argument_checks.h"

namespace phi::linear {

inline constexpr int64_t kMostExtent = 1 << 30;

// Nothing for an unknown name.
std::optional<Activation> ActivationNamed(std::string_view name);
// Nothing unless the rows are contiguous and evenly spaced.
std::optional<int64_t> RowStride(const DenseTensor& tensor);
void CheckRows(const ArgumentChecks& check, const char* name, const MetaTensor& tensor);
// A list of `count` integers. `meaning` says why so many.
void CheckIndices(const ArgumentChecks& check, const char* name, const MetaTensor& tensor,
                  int64_t count, const char* meaning);

struct ProductArguments {
  const MetaTensor& x;
  const MetaTensor& weight;  // [N, ...], or with experts [E, N, ...]
  const MetaTensor& bias;
  const MetaTensor& residual;
  std::string_view activation;
  DataType dtype;  // that the bias, the residual and out may have, besides float32
  DataType out_dtype;
};

// Checks all but the depth, and gives `out` the shape `dims`, with the outputs as its last axis.
void CheckProduct(const ArgumentChecks& check, const ProductArguments& given, DDim dims,
                  MetaTensor* out);

// `out` must have elements.
template <typename T>
void SetShape(const DenseTensor& out, std::string_view activation, Outputs<T>* p) {
  p->outputs = static_cast<int>(out.dims()[out.dims().size() - 1]);
  p->tokens = static_cast<int>(out.numel() / p->outputs);
  p->activation = ActivationNamed(activation).value_or(Activation::kNone);
}

template <typename T>
void SetEpilogue(const optional<DenseTensor>& bias, const optional<DenseTensor>& residual,
                 float alpha, const DenseTensor& out, Outputs<T>* p) {
  const auto rows_of = [](const DenseTensor* tensor) -> FloatRows<T> {
    if (tensor == nullptr) return {};
    return {const_cast<void*>(tensor->data()), RowStride(*tensor).value_or(0),
            tensor->dtype() == DataType::FLOAT32};
  };
  p->alpha = alpha;
  p->bias = rows_of(bias.get_ptr());
  p->residual = rows_of(residual.get_ptr());
  p->out = rows_of(&out);
}

}  // namespace phi::linear
