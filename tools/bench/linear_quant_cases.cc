// quant_linear and the ops around it, at the shapes of Llama's models and some less regular ones.
#include <algorithm>
#include <cmath>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

constexpr DataType kDtype = DataType::BFLOAT16, kE4m3 = DataType::FLOAT8_E4M3FN;

struct Scheme {
  const char* name;
  DataType weight;
  int bits;
  int64_t group;  // 0 for a whole row
  bool has_zeros = false;
  bool has_e4m3_x = false;
};

Noise Spread(Noise noise, float spread) {
  noise.spread = spread;
  return noise;
}

void AddProduct(const Scheme& s, int64_t tokens, int64_t outputs, int64_t depth) {
  const int64_t group = s.group > 0 ? s.group : depth, groups = (depth + group - 1) / group,
                width = depth * s.bits / 8;
  const auto check = [=](const HostTensors& in, const HostTensors& out) {
    for (const int64_t i : SampleIndices(tokens * outputs)) {
      const int64_t token = i / outputs, row = i % outputs;
      double sum = 0, squares = 0;
      for (int64_t k = 0; k < depth; ++k) {
        const int64_t in_unit = k % (128 / s.bits),
                      bit = (k - in_unit + in_unit / 8) * s.bits + in_unit % 8 * 16;
        const int64_t entry = row * groups + k / group;
        const double weight = s.weight == kE4m3
                                  ? in.At(1, row * width + k)
                                  : (static_cast<int>(in.At(1, row * width + bit / 8)) >> bit % 8 &
                                     ((1 << s.bits) - 1)) -
                                        (s.has_zeros ? in.At(3, entry) : 1 << (s.bits - 1));
        const double term = in.At(0, token * depth + k) * weight * in.At(2, entry) *
                            (s.has_e4m3_x ? in.At(3, token * groups + k / group) : 1);
        sum += term;
        squares += term * term;
      }
      CheckClose(out.At(0, i), sum, kDtype, std::sqrt(squares) / 4);
    }
  };
  OpCase added{
      "quant_linear",
      Sprintf("%s/%s/%d", s.name, ShapeName({outputs, depth}), tokens),
      {{{s.has_e4m3_x ? kE4m3 : kDtype, {tokens, depth}}},
       {{s.weight, {outputs, width}, 256}},
       {Spread({s.weight == kE4m3 ? DataType::FLOAT32 : kDtype, {outputs, groups}}, 0.01F)},
       {},
       {},
       {}},
      {{"bits", s.bits}, {"out_dtype", kDtype}},
      check};
  if (s.has_zeros) added.inputs[3] = {{DataType::UINT8, {outputs, groups}, 1 << s.bits}};
  if (s.has_e4m3_x) added.inputs[5] = {{DataType::FLOAT32, {tokens, groups}}};
  AddCase(added);
}

void AddDynamicQuant(int64_t rows, int64_t width, int group_size) {
  const int64_t size = group_size < 0 ? width : group_size;
  const auto check = [=](const HostTensors& in, const HostTensors& out) {
    for (const int64_t i : SampleIndices(rows * width)) {
      double largest = 0;
      for (int64_t k = 0; k < size; ++k)
        largest = std::max(largest, std::abs(in.At(0, i / size * size + k)));
      CheckClose(out.At(1, i / size), largest / 448, DataType::FLOAT32);
      CheckClose(out.At(0, i), in.At(0, i) * 448 / largest, kE4m3);
    }
  };
  AddCase({"dynamic_quant",
           Sprintf("%d%s/%d", width, group_size < 0 ? "" : ",groups", rows),
           {{{kDtype, {rows, width}}}},
           {{"group_size", group_size}},
           check,
           2});
}

[[maybe_unused]] const bool kAdded = [] {
  const Scheme int4{"int4,128", DataType::UINT8, 4, 128},
      both{"both_e4m3", kE4m3, 8, 0, false, true};
  for (const int64_t tokens : {1, 13, 50, 200, 4096}) {
    for (const Scheme& scheme : {int4,
                                 {"int4,32,zeros", DataType::UINT8, 4, 32, true},
                                 {"int8", DataType::UINT8, 8, 0},
                                 {"e4m3", kE4m3, 8, 0},
                                 both,
                                 {"both_e4m3,128", kE4m3, 8, 128, false, true}})
      AddProduct(scheme, tokens, 6144, 4096);
    for (const Scheme& scheme : {int4, both}) {
      AddProduct(scheme, tokens, 2048, 8192);
      AddProduct(scheme, tokens, 3584, 18944);
      AddProduct(scheme, tokens, 960, 576);
    }
    AddDynamicQuant(tokens, 4096, -1);
    AddDynamicQuant(tokens, 14336, -1);
    AddDynamicQuant(tokens, 14336, 128);
  }
  return true;
}();

}  // namespace
}  // namespace phi::bench
