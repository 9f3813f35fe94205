// A call through the C ABI that starts from a valid example, and is spoilt at random.
#pragma once

#include <deque>
#include <random>
#include <string>
#include <vector>

#include "core/c_api/values.h"
#include "tests/conformance/row.h"

namespace phi::test {

// It may be nonsense, but it never promises memory that the tensor lacks.
struct WildTensor {
  DataType dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;  // empty for contiguous
  std::string bytes;             // repeated to fill it; empty for poison
  bool is_on_other_device = false;
  bool is_null = false;
  int misalignment = 0;  // in bytes
};

class WildCall {
 public:
  WildCall(const OpSchema& schema, const Example& example, uint32_t seed);

  // Changes one thing, or one extent or dtype wherever it occurs.
  void Spoil();
  // Sometimes changes an output that is about to be supplied.
  void MaybeSpoil(WildTensor* output);
  // Below `count`.
  size_t Pick(size_t count) { return random_() % count; }

  std::vector<std::vector<WildTensor>> inputs;
  std::vector<phi_value> attributes;

 private:
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Pick(choices.size())];
  }
  template <typename Visit>
  void ForEachInput(Visit visit);

  DataType WildDtype();
  int64_t WildExtent(int64_t usual);
  phi_value WildValue(const phi_value& usual);
  void SpoilLayout(WildTensor* tensor);
  void SpoilData(WildTensor* tensor);

  std::mt19937 random_;
  c_api::ValueStore values_;
  std::deque<std::vector<phi_value>> lists_;
};

std::ostream& operator<<(std::ostream& out, const WildTensor& tensor);
std::ostream& operator<<(std::ostream& out, const WildCall& call);

}  // namespace phi::test
