#include <gtest/gtest.h>

#include <cmath>

#include "tests/conformance/row.h"
#include "tests/kernels/sampling/logit_sampler.h"

namespace phi::test {
namespace {

Request RequestOf(int64_t row) {
  static const std::vector<Request> requests = MixedRequests();
  return requests[row % requests.size()];
}

bool IsAllowed(int64_t row, int64_t token) { return token % (row + 3) == 1; }

Example MakeExample(DataType dtype, Size size) {
  const DDim dims = MatrixOf(size);
  const CPUContext cpu;
  const LogitSampler settings(cpu, {{0}}, MixedRequests(), dtype, dims[0] + 1);
  Example example{{RandomTensor(dtype, dims, 1, -9, 9)}, {}};
  for (const auto& setting : {settings.temperature, settings.top_k, settings.top_p, settings.min_p})
    example.inputs.push_back(setting->Slice(0, dims[0]));
  for (const int first : {1000, -2})
    example.inputs.push_back(HostTensor({dims[0]}, Seeds(dims[0], first)));
  if (size == Size::kSmall || size == Size::kLarge) {
    std::vector<int32_t> words;
    for (int64_t r = 0; r < dims[0]; ++r) {
      std::vector<bool> bits(dims[1]);
      for (int64_t i = 0; i < dims[1]; ++i) bits[i] = IsAllowed(r, i);
      for (const int32_t word : PackBits(bits)) words.push_back(word);
    }
    example.inputs.push_back(HostTensor({dims[0], (dims[1] + 31) / 32}, words));
  }
  return example;
}

void ExpectRight(const Example& example, const std::vector<DenseTensor>& outputs) {
  for (int64_t r = 0; r < example.inputs[0].dims()[0]; ++r) {
    const Row row = AsDoubles(example.inputs[0].Slice(r, r + 1));
    const int64_t id = outputs[0].data<int64_t>()[r];
    Row masked = row;
    for (size_t i = 0; i < row.size() && example.inputs.size() == 8; ++i)
      masked[i] = IsAllowed(r, static_cast<int64_t>(i)) ? row[i] : -INFINITY;
    ASSERT_GT(Chances(masked, RequestOf(r)).at(id), 0) << "row " << r;
    ASSERT_NEAR(outputs[1].data<float>()[r], LogSoftmax(row)[id], 4e-6) << "row " << r;
  }
}

PHI_CONFORMANCE_ROW(sample_logits, MakeExample, ExpectRight, {"logits", "allowed"});

Example MakeRankingExample(DataType dtype, Size size) {
  return {{RandomTensor(dtype, MatrixOf(size), 1, -9, 9)}, {size == Size::kManyRows ? 3 : 9}};
}

void ExpectRanked(const Example& example, const std::vector<DenseTensor>& outputs) {
  const int64_t n = outputs[0].dims()[1];
  for (int64_t r = 0; r < example.inputs[0].dims()[0]; ++r) {
    const Row row = AsDoubles(example.inputs[0].Slice(r, r + 1));
    const Row log_softmax = LogSoftmax(row);
    const std::vector<int> ranking = Ranking(row);
    for (int64_t i = 0; i < n; ++i) {
      ASSERT_EQ(outputs[1].data<int64_t>()[r * n + i], ranking[i]) << "row " << r;
      ASSERT_NEAR(outputs[0].data<float>()[r * n + i], log_softmax[ranking[i]], 4e-6);
    }
  }
}

PHI_CONFORMANCE_ROW(top_logprobs, MakeRankingExample, ExpectRanked, {"logits"});

constexpr Penalty kPenalty{1.25F, 0.5F, 0.125F};

Example MakePenaltyExample(DataType dtype, Size size) {
  const DDim dims = MatrixOf(size);
  const int64_t rows = dims[0], length = dims[1] / 2;
  const auto per_row = [&](auto value) { return HostTensor({rows}, std::vector(rows, value)); };
  return {{RandomTensor(dtype, dims, 1, -9, 9),
           RandomTensor(DataType::INT32, {rows, length}, 2, 0, static_cast<double>(dims[1])),
           per_row(length), per_row(static_cast<int32_t>(length / 3)), per_row(kPenalty.repetition),
           per_row(kPenalty.presence), per_row(kPenalty.frequency)},
          {}};
}

void ExpectPenalized(const Example& example, const std::vector<DenseTensor>& outputs) {
  for (int64_t r = 0; r < example.inputs[0].dims()[0]; ++r) {
    const Row tokens = AsDoubles(example.inputs[1].Slice(r, r + 1));
    const Row expected = Penalized(AsDoubles(example.inputs[0].Slice(r, r + 1)),
                                   {tokens.begin(), tokens.end()}, tokens.size() / 3, kPenalty);
    ASSERT_EQ(AsDoubles(outputs[0].Slice(r, r + 1)), Rounded(expected, outputs[0].dtype()));
  }
}

PHI_CONFORMANCE_ROW(penalize_logits, MakePenaltyExample, ExpectPenalized, {"logits", "tokens"});

}  // namespace
}  // namespace phi::test
