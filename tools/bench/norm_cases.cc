#include <cmath>
#include <set>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

constexpr float kEpsilon = 1e-5F;
constexpr int kAbsent = -1;

// Which of a case's tensors are which.
struct Roles {
  std::vector<int> summed;  // shaped like the output, or one row of it
  int weight;
  int bias;
  bool is_rms = false;
  double factor = 1;  // of a quantised output; 0 if output 1 has the inverse for each row
};

// Checks some rows of output 0 against the norm of sum(row, column).
template <typename Sum>
void CheckRows(const HostTensors& in, const HostTensors& out, const Roles& roles, Sum sum) {
  const int64_t width = in[roles.weight].numel();
  const int64_t rows = out[0].numel() / width;
  for (const int64_t row : {int64_t{0}, rows / 3, rows - 1}) {
    double mean = 0;
    double variance = 0;
    for (int64_t c = 0; c < width && !roles.is_rms; ++c) mean += sum(row, c) / width;
    for (int64_t c = 0; c < width; ++c) variance += std::pow(sum(row, c) - mean, 2) / width;
    const double factor = roles.factor != 0 ? roles.factor : 1 / out.At(1, row);
    for (const int64_t c : SampleIndices(width)) {
      const double y =
          (sum(row, c) - mean) / std::sqrt(variance + kEpsilon) * in.At(roles.weight, c);
      const double bias = roles.bias == kAbsent ? 0 : in.At(roles.bias, c);
      CheckClose(out.At(0, row * width + c), factor * (y + bias), out[0].dtype(), 1 + std::abs(y));
    }
  }
}

auto IsNorm(const Roles& roles) {
  return [roles](const HostTensors& in, const HostTensors& out) {
    CheckRows(in, out, roles, [&](int64_t row, int64_t column) {
      double sum = 0;
      for (const int term : roles.summed) {
        sum += in.At(term, (row * in[roles.weight].numel() + column) % in[term].numel());
      }
      return sum;
    });
  };
}

struct Operands {
  Operands(const DDim& dims, DataType dtype = DataType::BFLOAT16, const char* prefix = "")
      : rows{{dtype, dims}},
        columns{{dtype, {dims[1]}}},
        float_columns{{DataType::FLOAT32, {dims[1]}}},
        name(Sprintf("%s%s/%s", prefix, dtype, ShapeName(dims))) {}

  std::vector<Noise> rows, columns, float_columns;
  std::string name;
};

void AddFusedLayerNorm(const Operands& o) {
  AddCase({"fused_layer_norm",
           o.name,
           {o.rows, o.columns, o.rows, o.float_columns, o.float_columns},
           {kEpsilon},
           IsNorm({{0, 1, 2}, 3, 4}),
           4});
}

void AddRmsNorm(const Operands& o) {
  AddCase({"rms_norm",
           o.name,
           {o.rows, {}, o.rows, o.columns},
           {kEpsilon, 1},
           IsNorm({{0, 1}, 2, kAbsent, true}),
           2});
}

void AddLayerNorm(const Operands& o) {
  AddCase({"layer_norm", o.name, {o.rows, o.columns, o.columns}, {}, IsNorm({{0}, 1, 2}), 3});
}

void AddQuantized(const Operands& o) {
  for (const auto& [dtype, bound] :
       {std::pair(DataType::INT8, 127.F), std::pair(DataType::FLOAT8_E4M3FN, 448.F)}) {
    constexpr float kScale = 1.F / 32;
    const std::string name = Sprintf("to-%s/%s", dtype, o.name);
    AddCase({"fused_layer_norm",
             name,
             {o.rows, o.columns, o.rows, o.float_columns, o.float_columns},
             {kEpsilon, 1.F, 1, kScale, 0, bound, -bound},
             IsNorm({{0, 1, 2}, 3, 4, false, kScale * bound}),
             4});
    AddCase({"rms_norm",
             name + "/no-residual",
             {o.rows, {}, {}, o.columns},
             {kEpsilon, 1, kScale, 0, bound, -bound},
             IsNorm({{0}, 1, kAbsent, true, kScale * bound})});
    AddCase({"rms_norm_dynamic_quant",
             name,
             {o.rows, o.rows, o.columns},
             {kEpsilon, dtype},
             IsNorm({{0, 1}, 2, kAbsent, true, 0}),
             3});
    AddCase({"rms_norm_dynamic_quant",
             name + "/no-residual",
             {o.rows, {}, o.columns},
             {kEpsilon, dtype},
             IsNorm({{0}, 1, kAbsent, true, 0}),
             2});
  }
}

// BERT-base's tables, with random ids for all three.
void AddEmbedding(const DDim& tokens) {
  constexpr int64_t kWidth = 768;
  const std::vector<Noise> columns = {{DataType::FLOAT16, {kWidth}}};
  std::vector<Noise> ids, tables;
  int64_t rows_moved = product(tokens);
  for (const int64_t rows : {30522, 512, 2}) {
    ids.push_back({DataType::INT64, tokens, rows});
    tables.push_back({DataType::FLOAT16, {rows, kWidth}});
    rows_moved += std::llround(-std::expm1(-1.0 * product(tokens) / rows) * rows);  // distinct ids
  }
  const auto check = [](const HostTensors& in, const HostTensors& out) {
    CheckRows(in, out, {{}, 7, 6}, [&](int64_t token, int64_t column) {
      double sum = 0;
      for (int t = 0; t < 3; ++t)
        sum += in.At(3 + t, std::llround(in.At(t, token)) * kWidth + column);
      return sum;
    });
  };
  AddCase({"fused_embedding_eltwise_layernorm",
           "float16/" + ShapeName(tokens),
           {ids, tables, columns, columns},
           {},
           check,
           1,
           rows_moved * kWidth * sizeof(float16)});
}

// Each power of two, where a plan is full; the widths just past it and halfway, where the next is
// emptiest; and some that models have.
void AddSweep() {
  std::set<int64_t> widths = {100, 1000, 2304, 3584, 5120, 7168, 14336, 28672, 50257, 65535, 65536};
  for (int64_t power = 64; power < 65536; power *= 2) {
    widths.insert({power, power + 1, power + 8, power * 3 / 2, power * 3 / 2 + 1});
  }
  for (const int64_t width : widths) {
    const Operands operands({(int64_t{1} << 25) / width + 1, width}, DataType::BFLOAT16, "sweep/");
    AddFusedLayerNorm(operands);
    AddRmsNorm(operands);
    AddLayerNorm(operands);
  }
}

[[maybe_unused]] const bool kAdded = [] {
  const DDim large = {16384, 4096};
  const DDim shapes[] = {{1, 4096},  {32, 4096},   {256, 8192},   {4096, 768},   {32768, 768},
                         large,      {8192, 8192}, {4096, 16384}, {16384, 1001}, {1, 768},
                         {128, 768}, {1, 8192},    {1, 16384},    {128, 4096},   {512, 4096}};
  for (const auto add : {AddFusedLayerNorm, AddRmsNorm, AddLayerNorm}) {
    for (const DDim& dims : shapes) add(dims);
    add({large, DataType::FLOAT16});
    add({large, DataType::FLOAT32});
    add({{16384, 1001}, DataType::FLOAT32});
    add({{256, 262144}});
    add({{256, 300000}});
  }
  AddLayerNorm({large, DataType::FLOAT64});
  for (const Operands& o : {Operands(large), Operands({32768, 768}, DataType::FLOAT16)}) {
    AddCase({"skip_layernorm",
             o.name,
             {o.rows, o.rows, o.columns, o.columns},
             {kEpsilon},
             IsNorm({{0, 1}, 2, 3})});
  }
  AddQuantized(large);
  AddEmbedding({1, 128});
  AddEmbedding({64, 512});
  AddSweep();
  return true;
}();

}  // namespace
}  // namespace phi::bench
