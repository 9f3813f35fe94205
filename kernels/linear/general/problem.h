// What quant_linear and grouped_linear compute.
#pragma once

#include "kernels/linear/problem.h"
#include "phi/core/report_fault.h"
#include "phi/funcs/tensor_data.h"
#include "phi/primitives/fast_divmod.h"

namespace phi::linear::general {

// How the weights meet the tokens.
enum class Method : uint8_t {
  kWidened,  // quantised weights become 16-bit in registers
  kE4m3,     // both are e4m3
  kPlain,    // both are in the same dtype, with no scales
};

enum class Format : uint8_t { kInt4, kInt8, kE4m3, kPlain };

// No span of inputs with one scale is longer. It is also the depth of a quantised panel.
inline constexpr int kLongestSpan = 128;

struct ByteRows {
  HOSTDEVICE const uint8_t* operator[](int64_t row) const { return data + row * stride; }

  const uint8_t* data;
  int64_t stride;
  int bytes;  // of each
};

// A weight is scale * (code - zero). Every kind of scale is a table, in which an entry serves
// 2^row_shift rows of weights and 2^span_shift inputs. Its last column serves all further inputs.
struct Scales {
  HOSTDEVICE int FirstOf(int expert, int row) const {
    return (expert * rows + (row >> row_shift)) * columns;
  }
  HOSTDEVICE int ColumnOf(int span) const { return span < columns ? span : columns - 1; }

  const void* data;
  const uint8_t* zeros;  // null if they are all in the middle of the codes
  DataType dtype;
  int rows;  // of each expert
  int columns;
  int row_shift;
  int span_shift;
};

// Expert e has the rows of `out` from offsets[e] to offsets[e + 1].
struct Experts {
  // Offsets that are out of range are clamped.
  HOSTDEVICE int FirstRow(int expert, int rows, uint32_t* faults) const {
    const int64_t row = offsets[expert];
    if (row < 0 || row > rows || (expert == 0 && row != 0)) ReportDataFault(faults, kRoutingFault);
    return row < 0 || expert == 0 ? 0 : row > rows ? rows : static_cast<int>(row);
  }
  // The row of x that a row of `out` reads. A position that is out of range gives row 0.
  HOSTDEVICE int SourceOf(int row, int rows, uint32_t* faults = nullptr) const {
    if (positions.data == nullptr) return row;
    const auto slot = static_cast<uint64_t>(positions[row]);
    const bool exists = slot < static_cast<uint64_t>(rows);
    if (!exists && faults != nullptr) ReportDataFault(faults, kRoutingFault);
    return static_cast<int>(top_k.Div(exists ? static_cast<uint32_t>(slot) : 0));
  }

  int count;  // 0 if there is only the one weight
  kps::Divider<uint32_t> top_k{1};
  funcs::Indices offsets;
  funcs::Indices positions;
};

// T is x's dtype, or for an e4m3 x the 16-bit one that the epilogue may meet.
template <typename T>
struct Problem : Outputs<T> {
  HOSTDEVICE const uint8_t* WeightsOf(int expert, int row) const {
    return weight[int64_t{expert} * this->weight_rows() + row];
  }

  Format format;
  int depth;
  ByteRows x;
  ByteRows weight;
  Scales scales;
  const float* x_scales;  // for an e4m3 x
  int x_scale_columns;    // 1, or one for each kLongestSpan inputs
  Experts experts;
  bool is_x_gathered;  // it has a row for each of `out`'s, though its scales do not
  uint32_t* faults;
};

template <typename T>
void MultiplyOnCpu(const Problem<T>& p);

template <Method kMethod, typename T>
void MultiplyBy(const CPUContext& /*ctx*/, const Problem<T>& p) {
  MultiplyOnCpu(p);
}
template <Method kMethod, typename T>
void MultiplyBy(const GPUContext& ctx, const Problem<T>& p);

}  // namespace phi::linear::general
