#include <algorithm>

#include "tests/kernels/norm/norms.h"

namespace phi::test {
namespace {

class Embedding : public Norms {
 protected:
  DenseTensor Embed(const Tensors& ids, const Tensors& tables, const DenseTensor& bias,
                    const DenseTensor& scale) const {
    Tensors staged[] = {ids, tables};
    std::vector<const DenseTensor*> lists[2];
    for (int i = 0; i < 2; ++i) {
      for (DenseTensor& tensor : staged[i]) lists[i].push_back(&(tensor = ToDevice(ctx(), tensor)));
    }
    DenseTensor out;
    FindOp("fused_embedding_eltwise_layernorm")(
        ctx(), {lists[0], lists[1], ToDevice(ctx(), bias), ToDevice(ctx(), scale)}, {}, {&out});
    return ToHost(ctx(), out);
  }
};
PHI_RUN_ON_EACH_NORM_TYPE(Embedding);

// 3 x 600 tokens are enough to make the GPU give each thread more of a row, and 3 x 2800 to
// have it fetch ids ahead.
TEST_P(Embedding, SumsAnyNumberOfTablesWithIdsOfEitherWidthOrOneSequence) {
  for (const auto& [length, width] : {std::pair(5, 1),
                                      {5, 64},
                                      {5, 768},
                                      {600, 768},
                                      {2800, 64},
                                      {5, 1001},
                                      {400, 1001},
                                      {2, 2101},
                                      {2, 4096},
                                      {2, 4201},
                                      {3, 8192},
                                      {1, 12000},
                                      {1, 40001},
                                      {1, 262152},
                                      {1, 262153},
                                      {2, 40000}}) {
    for (const int count : {1, 2, 3, 5, 16}) {
      if (count > 5 && length * width > 9000) break;
      Tensors ids, tables;
      for (int t = 0; t < count; ++t) {
        const DDim dims = t % 3 == 0   ? DDim{3, length}
                          : t % 3 == 1 ? DDim{1, length}
                                       : DDim{3, length, 1};
        ids.push_back(
            RandomTensor(t % 2 == 0 ? DataType::INT64 : DataType::INT32, dims, t, 0, 2 + t));
        // Whole eighths, whose sums are exact in any order.
        Doubles values = AsDoubles(RandomTensor(DataType::INT32, {2 + t, width}, 50 + t, -20, 30));
        for (double& value : values) value /= 8;
        tables.push_back(HostTensor(dtype(), {2 + t, width}, values));
      }
      std::reverse(ids.begin(), ids.end());
      std::reverse(tables.begin(), tables.end());
      const DenseTensor bias = Random({width}), scale = Random({width});
      const DenseTensor out = Embed(ids, tables, bias, scale);
      ASSERT_EQ(out.dims(), DDim({3, length, width}));
      ASSERT_TRUE(NormReference(SumOfEmbeddings(ids, tables), width, false, AsDoubles(scale),
                                AsDoubles(bias), kEpsilon, dtype())
                      .IsOut(out))
          << count << " tables";
    }
  }
  EXPECT_EQ(ctx().TakeDataFaults(), 0);
}

TEST_P(Embedding, AnIdOutOfRangeInAnyTableGivesAZeroRowAndAFault) {
  const DenseTensor good = HostTensor<int>({1, 4}, {3, 3, 3, 3});
  const DenseTensor table = Random({10, 72}), bias = Random({72}), scale = Random({72});
  for (const DenseTensor& bad : {HostTensor<int64_t>({1, 4}, {3, 10, -1, (int64_t{1} << 32) + 3}),
                                 HostTensor<int>({1, 4}, {3, 10, -1, INT32_MIN})}) {
    for (const int count : {1, 2, 3, 5}) {
      Tensors ids(count, good);
      Doubles expected = AsDoubles(Embed(ids, Tensors(count, table), bias, scale));
      std::fill(expected.begin() + 72, expected.end(), 0);
      EXPECT_EQ(ctx().TakeDataFaults(), 0);
      for (int t = 0; t < count; ++t) {
        ids.assign(count, good);
        ids[t] = bad;
        EXPECT_EQ(AsDoubles(Embed(ids, Tensors(count, table), bias, scale)), expected);
        EXPECT_EQ(ctx().TakeDataFaults(), kEmbeddingIdFault);
      }
    }
  }
  EXPECT_THAT(AsDoubles(Embed({good}, {Random({0, 72})}, bias, scale)), testing::Each(0));
}

using HugeTable = OnGpu;

TEST_F(HugeTable, TakesIdsPastTwoToTheThirtySecond) {
  constexpr int64_t kRows = (int64_t{1} << 32) + 2;
  const auto staged = [&](const DDim& dims, const Doubles& values) {
    return ToDevice(ctx(), HostTensor(DataType::FLOAT16, dims, values));
  };
  DenseTensor huge, out;
  ctx().Alloc<float16>(&huge.Resize({kRows, 2}));
  const DenseTensor last_row = staged({2}, {-3, 3}), zeros = staged({1, 2}, {0, 0});
  gpu().CopyAsync(huge.data<float16>() + 2 * (kRows - 1), last_row.data(), 2 * sizeof(float16));
  const DenseTensor ids = ToDevice(ctx(), HostTensor<int64_t>({1, 2}, {kRows - 1, kRows}));
  const DenseTensor firsts = ToDevice(ctx(), HostTensor<int64_t>({1, 2}, {0, 0}));
  const std::vector<const DenseTensor*> lists[] = {{&ids, &firsts, &firsts},
                                                   {&huge, &zeros, &zeros}};
  FindOp("fused_embedding_eltwise_layernorm")(
      ctx(), {lists[0], lists[1], staged({2}, {0, 0}), staged({2}, {1, 1})}, {}, {&out});
  EXPECT_THAT(AsDoubles(ToHost(ctx(), out)), testing::ElementsAre(-1, 1, 0, 0));
  EXPECT_EQ(ctx().TakeDataFaults(), kEmbeddingIdFault);
}

}  // namespace
}  // namespace phi::test
