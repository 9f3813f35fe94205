// The ops of an expert layer, at the shapes of Qwen3-30B-A3B and of DeepSeek-V3's gate.
#include <algorithm>
#include <cmath>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

constexpr DataType kDtype = DataType::BFLOAT16;
constexpr int kTopK = 8;

// The chosen come best first, and their weights are their shares of the chosen scores.
void AddGate(int64_t tokens, int64_t experts, bool has_groups) {
  const auto check = [=](const HostTensors& in, const HostTensors& out) {
    for (const int64_t token : SampleIndices(tokens)) {
      std::vector<double> scores;
      double total = 0;
      for (int j = 0; j < kTopK; ++j) {
        const double logit =
            in.At(0, token * experts + static_cast<int64_t>(out.At(1, token * kTopK + j)));
        total += scores.emplace_back(has_groups ? 1 / (1 + std::exp(-logit)) : std::exp(logit));
      }
      PADDLE_ENFORCE(std::is_sorted(scores.rbegin(), scores.rend()),
                     "the experts are out of order");
      for (int j = 0; j < kTopK; ++j)
        CheckClose(out.At(0, token * kTopK + j), scores[j] / total, DataType::FLOAT32);
    }
  };
  AddCase(
      {"moe_gate",
       Sprintf("%d%s/%d", experts, has_groups ? ",groups" : "", tokens),
       {{{DataType::FLOAT32, {tokens, experts}}}},
       {kTopK, has_groups ? "sigmoid" : "softmax", true, has_groups ? 8 : 1, has_groups ? 4 : 1},
       check,
       2});
}

void AddCombine(int64_t tokens, int64_t width) {
  const auto check = [=](const HostTensors& in, const HostTensors& out) {
    for (const int64_t i : SampleIndices(tokens * width)) {
      double sum = 0;
      for (int64_t slot = i / width * kTopK; slot < (i / width + 1) * kTopK; ++slot)
        sum += in.At(1, slot) * in.At(0, slot * width + i % width);
      CheckClose(out.At(0, i), sum, kDtype, 0.01);
    }
  };
  const DDim slots = {tokens, kTopK};
  AddCase({"moe_combine",
           Sprintf("%d/%d", width, tokens),
           {{{kDtype, {tokens * kTopK, width}}},
            {{DataType::FLOAT32, slots}},
            {{DataType::INT32, slots, 0, 0, /*step=*/1}}},
           {},
           check});
}

// Each of 128 experts has so many rows.
void AddGrouped(int each, const char* name, int bits) {
  constexpr int64_t kExperts = 128, kOutputs = 1536, kDepth = 2048;
  const int64_t rows = kExperts * each, width = bits == 4 ? kDepth / 2 : kDepth;
  const auto check = [=](const HostTensors& in, const HostTensors& out) {
    for (const int64_t i : SampleIndices(rows * kOutputs)) {
      const int64_t row = i / kOutputs / each * kOutputs + i % kOutputs,
                    token = static_cast<int64_t>(in.At(3, i / kOutputs)) / kTopK;
      double sum = 0;
      for (int64_t k = 0; k < kDepth; ++k) {
        double weight =
            in.At(1, row * width + (bits == 4 ? k / 32 * 16 + k % 8 * 2 + k / 16 % 2 : k));
        if (bits == 4) weight = (static_cast<int>(weight) >> k / 8 % 2 * 4 & 15) - 8;
        sum += in.At(0, token * kDepth + k) * weight *
               (bits != 0 ? in.At(4, (row * kDepth + k) / 128) : 1);
      }
      CheckClose(out.At(0, i), sum, kDtype, 1);
    }
  };
  OpCase added{"grouped_linear",
               Sprintf("%s/%d", name, each),
               {{{kDtype, {rows / kTopK, kDepth}}},
                {{bits == 0   ? kDtype
                  : bits == 4 ? DataType::UINT8
                              : DataType::FLOAT8_E4M3FN,
                  {kExperts, kOutputs, width},
                  256}},
                {{DataType::INT32, {kExperts + 1}, 0, 0, /*step=*/each}},
                {{DataType::INT32, {rows}, rows}},
                {},
                {}},
               {{"top_k", kTopK}, {"bits", bits}},
               check};
  if (bits != 0) added.inputs[5] = {{kDtype, {kExperts, kOutputs, kDepth / 128}}};
  AddCase(added);
}

[[maybe_unused]] const bool kAdded = [] {
  for (const int64_t tokens : {1, 64, 4096}) {
    AddGate(tokens, 128, false);
    AddGate(tokens, 256, true);
    AddCombine(tokens, 2048);
  }
  for (const int each : {4, 32, 256}) {
    AddGrouped(each, "bfloat16", 0);
    AddGrouped(each, "int4", 4);
    AddGrouped(each, "e4m3", 8);
  }
  return true;
}();

}  // namespace
}  // namespace phi::bench
