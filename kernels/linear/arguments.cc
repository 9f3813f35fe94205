#include "kernels/linear/arguments.h"

#include <algorithm>

#include "phi/funcs/rows/layout.h"

namespace phi::linear {

std::optional<Activation> ActivationNamed(std::string_view name) {
  constexpr std::string_view kNames[] = {"",          "relu",   "silu",      "gelu",
                                         "gelu_tanh", "swiglu", "geglu_tanh"};
  const auto* found = std::find(std::begin(kNames), std::end(kNames), name == "none" ? "" : name);
  if (found == std::end(kNames)) return {};
  return static_cast<Activation>(found - std::begin(kNames));
}

std::optional<int64_t> RowStride(const DenseTensor& tensor) {
  const auto layout = funcs::RowLayout::Of(tensor.meta(), tensor.dims().size() - 1);
  return layout && layout->jump == 0 ? std::optional(layout->stride) : std::nullopt;
}

void CheckRows(const ArgumentChecks& check, const char* name, const MetaTensor& tensor) {
  if (!tensor) return;
  check.ContiguousRows(name, tensor);
  check.That(RowStride(tensor.tensor()).has_value(),
             "%s must have rows that are evenly spaced, but has shape %s and strides %s", name,
             tensor.dims(), tensor.strides());
}

void CheckIndices(const ArgumentChecks& check, const char* name, const MetaTensor& tensor,
                  int64_t count, const char* meaning) {
  if (!tensor) return;
  check.Dtype(name, tensor, kDataTypes<int32_t, int64_t>);
  check.That(tensor.dims() == DDim{count}, "%s must have shape [%d], which is %s, but has shape %s",
             name, count, meaning, tensor.dims());
  check.Contiguous(name, tensor);
}

void CheckProduct(const ArgumentChecks& check, const ProductArguments& given, DDim dims,
                  MetaTensor* out) {
  const auto& [x, weight, bias, residual, activation_name, dtype, out_dtype] = given;
  const std::optional<Activation> activation = ActivationNamed(activation_name);
  check.That(
      activation.has_value(),
      R"(activation must be "", "relu", "silu", "gelu", "gelu_tanh", "swiglu" or "geglu_tanh", but is "%s")",
      activation_name);
  const bool is_gated = IsGated(activation.value_or(Activation::kNone));
  const DDim row_dims = slice_ddim(weight.dims(), 0, weight.dims().size() - 1);
  const int64_t rows = row_dims[row_dims.size() - 1];
  check.That(!is_gated || rows % 2 == 0,
             "weight must have an even number of rows for %s, but has shape %s", activation_name,
             weight.dims());
  const int last = dims.size() - 1;
  check.That(std::max({rows, product(row_dims), dims[last], product(slice_ddim(dims, 0, last))}) <=
                 kMostExtent,
             "x and weight must have at most 2^30 rows and columns, but have shapes %s and %s",
             dims, weight.dims());
  dims[last] = is_gated ? rows / 2 : rows;

  check.Dtype("out_dtype", out_dtype, {dtype, DataType::FLOAT32});
  check.Dtype("bias", bias, {dtype, DataType::FLOAT32});
  check.Dtype("residual", residual, {dtype, DataType::FLOAT32});
  if (bias)
    check.That(bias.dims() == row_dims,
               "bias must have shape %s, like the rows of weight, but has shape %s", row_dims,
               bias.dims());
  if (residual)
    check.That(residual.dims() == dims, "residual must have out's shape %s, but has shape %s", dims,
               residual.dims());
  check.Contiguous("bias", bias);
  CheckRows(check, "x", x);
  CheckRows(check, "weight", weight);
  CheckRows(check, "residual", residual);
  const ArgumentChecks::Output output = check.StridedOutput("out", out, out_dtype, dims);
  if (output.keeps_strides) CheckRows(check, "out", *out);
  check.SetOutputs({output});
}

}  // namespace phi::linear
