// The conformance suite checks the library's promises for every registered kernel. An op joins it
// with one row, and the suite fails for an op that has none.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "phi/phi.h"

namespace phi::test {

enum class Size : uint8_t {
  kEmpty,     // zero elements
  kSmall,     // three rows of an odd width
  kLarge,     // enough to take another launch shape than kSmall
  kManyRows,  // 65,537 rows
};

// [rows, width], for an op that has no sizes of its own to try.
inline DDim MatrixOf(Size size) {
  const DDim shapes[] = {{0, 9}, {3, 1001}, {6, 20011}, {65537, 5}};
  return shapes[static_cast<int>(size)];
}

// Valid arguments, contiguous and on the host. The small example lists every input, and the others
// may leave off optional ones at the end. DenseTensor() is one that is absent. A random op fixes
// its seed.
struct Example {
  std::vector<DenseTensor> inputs;
  std::vector<OpAttribute> attributes;
};

struct ConformanceRow {
  Example (*make_example)(DataType dtype, Size size);
  // Compares the outputs, on the host, with a reference that shares no code with the kernel.
  void (*expect_right)(const Example& example, const std::vector<DenseTensor>& outputs);
  // The inputs that may have any stride on their first axis.
  std::vector<std::string> row_strided_inputs{};
  // Whether those may have any stride on every axis but the last.
  bool has_more_strides = false;
  // cuBLASLt chooses its kernel by alignment, so its results are then only as right, not the same.
  bool alignment_changes_bits = false;
  // The inputs that may have any strides at all.
  std::vector<std::string> view_inputs{};
  // Whether a view's sums may be taken in another order.
  bool strides_change_bits = false;
};

inline ConformanceRow TakingViews(ConformanceRow row, std::vector<std::string> inputs,
                                  bool strides_change_bits = false) {
  row.view_inputs = std::move(inputs);
  row.strides_change_bits = strides_change_bits;
  return row;
}

inline std::map<std::string, ConformanceRow>& ConformanceRows() {
  static std::map<std::string, ConformanceRow> rows;
  return rows;
}

#define PHI_CONFORMANCE_ROW(op, ...)                \
  [[maybe_unused]] static const bool op##_has_row = \
      ::phi::test::ConformanceRows().emplace(#op, ::phi::test::ConformanceRow{__VA_ARGS__}).second

}  // namespace phi::test
