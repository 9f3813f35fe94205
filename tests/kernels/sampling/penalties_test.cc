#include <cmath>
#include <random>

#include "phi/kernels/penalize_logits_kernel.h"
#include "tests/kernels/sampling/logit_sampler.h"
#include "tests/support/errors.h"

namespace phi::test {
namespace {

using testing::ElementsAre;

struct History {
  std::vector<int64_t> tokens;  // all of a batch have as many
  int64_t length;
  int64_t prompt_length;
  Penalty penalty;
};

class Penalties : public OnEachBackend {
 protected:
  std::vector<DenseTensor> InputsOf(const Row& row, const std::vector<History>& histories,
                                    DataType dtype = DataType::FLOAT32,
                                    DataType integers = DataType::INT64) const {
    const auto rows = static_cast<int64_t>(histories.size());
    const auto per_row = [&](DataType type, auto value_of) {
      Row values;
      for (const History& history : histories) values.push_back(value_of(history));
      return ToDevice(ctx(), HostTensor(type, {rows}, values));
    };
    Row tokens;
    for (const History& h : histories)
      tokens.insert(tokens.end(), h.tokens.begin(), h.tokens.end());
    const DDim token_dims = {rows, static_cast<int64_t>(histories[0].tokens.size())};
    return {RowsOnDevice(ctx(), std::vector<Row>(rows, row), dtype, 0),
            ToDevice(ctx(), HostTensor(integers, token_dims, tokens)),
            per_row(integers, [](const History& h) { return h.length; }),
            per_row(integers, [](const History& h) { return h.prompt_length; }),
            per_row(DataType::FLOAT32, [](const History& h) { return h.penalty.repetition; }),
            per_row(DataType::FLOAT32, [](const History& h) { return h.penalty.presence; }),
            per_row(DataType::FLOAT32, [](const History& h) { return h.penalty.frequency; })};
  }

  // Returns the first input, which an empty output stands for.
  Row Penalize(const std::vector<DenseTensor>& inputs) const {
    DenseTensor out;
    FindOp("penalize_logits")(ctx(), std::vector<OpInput>(inputs.begin(), inputs.end()), {},
                              {&out});
    EXPECT_EQ(out.data(), inputs[0].data());
    return AsDoubles(ToHost(ctx(), inputs[0]));
  }

  void ExpectRight(int size, const std::vector<History>& histories, DataType dtype,
                   DataType integers) const {
    const Row row = Rounded(GaussianRow(size, 4, 1), dtype);
    Row expected;
    for (const auto& [tokens, length, prompt_length, penalty] : histories) {
      const Row own =
          Penalized(row, {tokens.begin(), tokens.begin() + length}, prompt_length, penalty);
      expected.insert(expected.end(), own.begin(), own.end());
    }
    ASSERT_TRUE(Penalize(InputsOf(row, histories, dtype, integers)) == Rounded(expected, dtype))
        << dtype << ", " << histories.size() << " x " << size << ", " << histories[0].tokens.size();
    EXPECT_EQ(ctx().TakeDataFaults(), 0);
  }
};
PHI_RUN_ON_EACH_BACKEND(Penalties);

TEST_P(Penalties, FollowTheDefinition) {
  const History history{{0, 1, 1, 2, 2, 2, -1, 6, int64_t{1} << 32 | 4, 3}, 9, 2, {2, 0.5F, 0.25F}};
  std::vector<DenseTensor> inputs = InputsOf({8, -8, 8, 8, 8, -INFINITY}, {history});
  EXPECT_THAT(Penalize(inputs), ElementsAre(4, -16.75, 2.75, 8, 8, -INFINITY));
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(Penalties, MatchTheReferenceAtAnyLengthAndBatch) {
  std::mt19937 random(5);
  const std::vector<Penalty> penalties = {{1.3F, 0.4F, 0.01F}, {0.8F}, {1, -1}, {1, 0, 0.3F}, {}};
  int variation = 0;
  for (const auto& [rows, most] :
       {std::pair{3, 0}, {5, 1}, {1, 2048}, {7, 5000}, {140, 9000}, {2, 131072}}) {
    for (const int size : {7, 50257}) {
      std::vector<History> histories(rows);
      for (int r = 0; r < rows; ++r) {
        const auto length = static_cast<int64_t>(r == 0 ? most : random() % (most + 1));
        histories[r] = {std::vector<int64_t>(most), length,
                        static_cast<int64_t>(random() % (length + 2)), penalties[r % 5]};
        for (int64_t& id : histories[r].tokens)
          id = static_cast<int64_t>(random() % (size + 2)) - 1;
      }
      ++variation;
      ExpectRight(size, histories, FloatTypes()[variation % 3],
                  variation % 4 < 2 ? DataType::INT32 : DataType::INT64);
    }
  }
}

// The GPU shares out ids by their low bits, and hashes the bits above those.
TEST_P(Penalties, CountIdsThatShareTheirLowBits) {
  for (const int step : {64, 8192}) {
    History history{std::vector<int64_t>(20000), 20000, 10, {1.5F, 1, 1}};
    for (int i = 0; i < 20000; ++i) history.tokens[i] = (i * step + 5) % (1 << 21);
    ExpectRight(1 << 21, {history}, DataType::FLOAT32, DataType::INT32);
  }
}

TEST_P(Penalties, AnAbsentPenaltyHasNoEffectAndWithoutPromptLensAllIsOutput) {
  std::vector<DenseTensor> in = InputsOf({2, 2}, {{{1, 1}, 2, 2, {2, 1, 0.25F}}});
  DenseTensor out;
  WithContext([&](const auto& ctx) {
    PenalizeLogitsKernel<float>(ctx, in[0], in[1], in[2], none, none, none, none, &out);
    PenalizeLogitsKernel<float>(ctx, in[0], in[1], in[2], none, none, none, in[6], &out);
  });
  EXPECT_THAT(Download<float>(ctx(), in[0]), ElementsAre(2, 1.5));
}

TEST_P(Penalties, BadValuesSpoilOnlyTheirRow) {
  const auto penalize = [&](int64_t length, int64_t prompt_length, const Penalty& penalty) {
    return Penalize(
        InputsOf({4, 4}, {{{0, 1}, length, prompt_length, penalty}, {{0, 1}, 1, 0, {2}}}));
  };
  for (const Penalty& bad : std::vector<Penalty>{{0}, {-1}, {NAN}, {2, INFINITY}, {2, 0, NAN}}) {
    EXPECT_THAT(penalize(2, 0, bad), ElementsAre(4, 4, 2, 4));
    EXPECT_EQ(ctx().TakeDataFaults(), kSamplingRowFault);
  }
  const auto expect_clamped = [&](int64_t length, int64_t prompt_length, double expected) {
    EXPECT_THAT(penalize(length, prompt_length, {1, 1}), ElementsAre(expected, expected, 2, 4));
    EXPECT_EQ(ctx().TakeDataFaults(), kSequenceOffsetsFault);
  };
  expect_clamped(int64_t{1} << 40, 0, 3);
  expect_clamped(-1, 0, 4);
  expect_clamped(2, -1, 3);
}

TEST_P(Penalties, BadArgumentsAreRefused) {
  const auto expect_refused = [&](const char* reason, int input, DataType dtype, const DDim& dims) {
    std::vector<DenseTensor> inputs = InputsOf({4, 4}, {{{0, 1}, 2, 0, {2}}});
    inputs[input] = ToDevice(ctx(), HostTensor(dtype, dims, Row(product(dims))));
    EXPECT_REFUSED(Penalize(inputs), "penalize_logits", reason);
    EXPECT_THAT(Download<float>(ctx(), inputs[0]), ElementsAre(4, 4));
  };
  expect_refused("tokens", 1, DataType::INT32, {2});
  expect_refused("tokens", 1, DataType::INT32, {2, 2});
  expect_refused("tokens", 1, DataType::FLOAT32, {1, 2});
  expect_refused("lengths", 2, DataType::INT16, {1});
  expect_refused("prompt_lens", 3, DataType::INT32, {2});
  expect_refused("frequency", 6, DataType::FLOAT16, {1});
}

}  // namespace
}  // namespace phi::test
