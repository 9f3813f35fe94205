// Benchmark cases for any op whose inputs can be plain noise.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "phi/primitives/philox.h"
#include "tools/bench/benchmark.h"

namespace phi::bench {

// Floats are drawn from spread * N(0, 1), and integers from [0, bound).
struct Noise {
  DataType dtype;
  DDim dims;
  int64_t bound = 100;
  int shift = 0;  // elements past an aligned address
  int step = 0;   // above 0, integer i is i * step, as for offsets
  float spread = 1;
};

DenseTensor MakeNoise(const GPUContext& ctx, const Noise& noise);
// In [0, 1), and the same for the same `index`.
inline double SeededShare(uint64_t index) {
  return static_cast<double>(kps::RandomStream{1, 0}.Block(index).low >> 11) * 0x1p-53;
}
// The first of `values`, as many as `dims` holds.
template <typename T = int32_t>
DenseTensor Upload(const GPUContext& ctx, std::vector<T> values, const DDim& dims) {
  DenseTensor tensor;
  Copy(ctx, DenseTensor::Borrow(values.data(), CPUPlace(), {kDataTypeOf<T>, dims}), ctx.GetPlace(),
       true, &tensor);
  return tensor;
}

// A call's tensors on the host, in the schema's order with the lists laid end to end.
class HostTensors {
 public:
  void Add(const GPUContext& ctx, const DenseTensor& tensor);
  const DenseTensor& operator[](size_t tensor) const { return tensors_[tensor]; }
  double At(size_t tensor, int64_t element) const;

 private:
  std::vector<DenseTensor> tensors_;
};

struct OpCase {
  std::string op;
  std::string variation;
  // For each input: nothing if it is absent, or else its tensor or its list.
  std::vector<std::vector<Noise>> inputs;
  std::vector<OpAttribute> attributes;
  // Throws unless the outputs are right, by a reference in float64.
  std::function<void(const HostTensors& inputs, const HostTensors& outputs)> check;
  size_t output_count = 1;  // those after these are left out
  size_t bytes = 0;         // what the op must move, if not all of every tensor
};

// Adds it to AllCases(), named op/variation.
void AddCase(const OpCase& added);

// Some hundreds of places in [0, count), which take in both ends.
std::vector<int64_t> SampleIndices(int64_t count);
// Throws unless `actual` is within a few roundings to `dtype` of `expected`, or of `scale` if
// larger.
void CheckClose(double actual, double expected, DataType dtype, double scale = 0);
// As in "32x768".
std::string ShapeName(const DDim& dims);

}  // namespace phi::bench
