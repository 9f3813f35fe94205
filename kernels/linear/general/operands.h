// The operands of quant_linear and grouped_linear: their checks, and the way to a Problem.
#pragma once

#include "kernels/linear/arguments.h"
#include "kernels/linear/general/problem.h"

namespace phi::linear::general {

struct OperandMetas {
  const MetaTensor& x;
  const MetaTensor& weight;  // its rank has been checked
  const MetaTensor& weight_scale;
  const MetaTensor& zeros;
  const MetaTensor& x_scale;
  int bits;  // 0 for plain weights
};

// Resolves an undefined out_dtype. Returns the dtype for ProductArguments.
DataType CheckOperands(const ArgumentChecks& check, const OperandMetas& given, DataType* out_dtype);

struct Operands {
  const DenseTensor& x;
  const DenseTensor& weight;
  const DenseTensor* weight_scale;
  const DenseTensor* zeros;
  const DenseTensor* x_scale;
  int bits;
};

ByteRows ByteRowsOf(const DenseTensor& tensor);
Scales ScalesOf(const Operands& given);

template <typename T>
void SetOperands(const Operands& given, Problem<T>* p) {
  p->format = given.bits == 0                           ? Format::kPlain
              : given.weight.dtype() != DataType::UINT8 ? Format::kE4m3
              : given.bits == 4                         ? Format::kInt4
                                                        : Format::kInt8;
  p->depth = static_cast<int>(given.x.dims()[given.x.dims().size() - 1]);
  p->x = ByteRowsOf(given.x);
  p->weight = ByteRowsOf(given.weight);
  if (given.weight_scale != nullptr) p->scales = ScalesOf(given);
  if (given.x_scale == nullptr) return;
  p->x_scales = given.x_scale->data<float>();
  p->x_scale_columns = static_cast<int>(given.x_scale->dims()[given.x_scale->dims().size() - 1]);
}

// Calls use(an empty Problem) for a call whose x is of type X.
template <typename X, typename Use>
void WithProblem(const DenseTensor& out, Use use) {
  if constexpr (std::is_same_v<X, float8_e4m3fn>) {
    if (out.dtype() == DataType::FLOAT16) return use(Problem<float16>{});
    use(Problem<bfloat16>{});
  } else {
    use(Problem<X>{});
  }
}

template <typename X>
inline constexpr Method kQuantizedMethod =
    std::is_same_v<X, float8_e4m3fn> ? Method::kE4m3 : Method::kWidened;

}  // namespace phi::linear::general
