#include <algorithm>
#include <cmath>
#include <numeric>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

using Axes = std::vector<int64_t>;

// The elements of x that make one output, in order.
std::vector<double> Covered(const HostTensors& inputs, const Axes& axes, int64_t output) {
  const DDim& dims = inputs[0].dims();
  std::vector<int64_t> offsets = {0};
  for (int axis = dims.size() - 1; axis >= 0; --axis) {
    const int64_t stride = inputs[0].strides()[axis];
    const size_t inner = offsets.size();
    if (std::count(axes.begin(), axes.end(), axis) > 0) {
      offsets.resize(inner * dims[axis]);
      for (size_t i = inner; i < offsets.size(); ++i) offsets[i] = offsets[i - inner] + stride;
    } else {
      for (int64_t& offset : offsets) offset += output % dims[axis] * stride;
      output /= dims[axis];
    }
  }
  std::vector<double> values(offsets.size());
  VisitDataType(inputs[0].dtype(), [&](auto zero) {
    const auto* x = inputs[0].data<decltype(zero)>();
    for (size_t i = 0; i < offsets.size(); ++i) values[i] = static_cast<double>(x[offsets[i]]);
  });
  return values;
}

double Expected(const std::string& op, const std::vector<double>& values) {
  const auto largest = [&] { return std::max_element(values.begin(), values.end()); };
  if (op == "max" || op == "any") return *largest();
  if (op == "argmax") return static_cast<double>(largest() - values.begin());
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  return op == "mean" ? sum / static_cast<double>(values.size()) : sum;
}

void Add(const std::string& op, DataType dtype, const DDim& dims, const Axes& axes) {
  const auto check = [=](const HostTensors& inputs, const HostTensors& outputs) {
    const int64_t count = outputs[0].numel();
    // Few enough that a long reduction is checked in about a second.
    const int64_t length = inputs[0].numel() / count;
    const int64_t step = std::max(count / 101, std::min(count, length >> 17)) | 1;
    const bool is_float = dtype != DataType::INT32 && dtype != DataType::BOOL;
    const double noise = op == "sum" && is_float ? std::sqrt(length) : op == "mean" ? 1 : 0;
    for (int64_t i = count - 1; i >= 0; i -= step) {
      CheckClose(outputs.At(0, i), Expected(op, Covered(inputs, axes, i)), outputs[0].dtype(),
                 noise);
    }
  };
  const Attribute listed = op == "argmax" ? Attribute(Scalar(axes[0]))
                           : op == "any"  ? Attribute(axes)
                                          : Attribute(IntArray(axes));
  AddCase({op,
           Sprintf("%s/%s/axes-%s", dtype, ShapeName(dims), ShapeName(make_ddim(axes))),
           {{{dtype, dims}}},
           {listed},
           check});
}

[[maybe_unused]] const bool kAdded = [] {
  const std::pair<DDim, Axes> shapes[] = {
      {{1 << 16}, {0}},          {{1 << 20}, {0}},        {{1 << 28}, {0}},
      {{16384, 4096}, {1}},      {{16384, 4096}, {0}},    {{1 << 22, 16}, {1}},
      {{1 << 22, 16}, {0}},      {{16, 1 << 22}, {1}},    {{1 << 24, 3}, {1}},
      {{64, 512, 2304}, {0, 1}}, {{256, 256, 1024}, {1}}, {{128, 256, 56, 56}, {0, 2, 3}},
      {{1024, 50257}, {1}},      {{65536, 1001}, {1}},    {{65536, 1001}, {0}},
      {{1 << 21, 31}, {1}},      {{1 << 24, 3}, {0}},     {{2, 1 << 25}, {0}},
      {{200000, 100, 3}, {1}}};
  const DDim matrix = {16384, 4096};
  for (const DataType dtype : {DataType::FLOAT32, DataType::BFLOAT16}) {
    for (const auto& [dims, axes] : shapes) Add("sum", dtype, dims, axes);
    for (const auto& [dims, axes] : shapes) Add("mean", dtype, dims, axes);
    for (const char* op : {"max", "argmax"}) {
      Add(op, dtype, matrix, {1});
      Add(op, dtype, matrix, {0});
      Add(op, dtype, {64, 50257}, {1});
    }
  }
  for (const int64_t axis : {1, 0}) {
    Add("sum", DataType::FLOAT64, matrix, {axis});
    Add("sum", DataType::INT32, matrix, {axis});
    Add("any", DataType::BOOL, matrix, {axis});
  }
  return true;
}();

}  // namespace
}  // namespace phi::bench
