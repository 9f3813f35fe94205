#include <gtest/gtest.h>

#include "tests/conformance/row.h"
#include "tests/kernels/sampling/reference.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

constexpr int kTopK = 3;

Example MakeExample(DataType dtype, Size size) {
  const DDim dims = MatrixOf(size);
  std::vector<double> x, ps, thresholds, seeds;
  for (int r = 0; r < dims[0]; ++r) {
    const Row row = SoftmaxRow(static_cast<int>(dims[1]), 1 + r % 4, r);
    x.insert(x.end(), row.begin(), row.end());
    ps.push_back(0.9 - 0.25 * (r % 3));
    thresholds.push_back(r % 2 * 1e-4);
    seeds.push_back(1000 + r);
  }
  return {{HostTensor(dtype, dims, x), HostTensor(dtype, {dims[0]}, ps),
           HostTensor(DataType::FLOAT32, {dims[0], 1}, thresholds),
           HostTensor(DataType::INT64, {dims[0]}, seeds)},
          {{"k", kTopK}}};
}

void ExpectRight(const Example& example, const std::vector<DenseTensor>& outputs) {
  const Row ps = AsDoubles(example.inputs[1]);
  const Row thresholds = AsDoubles(example.inputs[2]);
  std::vector<double> out, ids, topk_scores, topk_ids;
  for (int64_t r = 0; r < example.inputs[0].dims()[0]; ++r) {
    const Row row = AsDoubles(example.inputs[0].Slice(r, r + 1));
    const int id =
        FollowProcedure(row, {ps[r], true, thresholds[r]}, example.inputs[3].data<int64_t>()[r]).id;
    out.push_back(row[id]);
    ids.push_back(id);
    const std::vector<int> ranking = Ranking(row);
    for (int rank = 0; rank < kTopK; ++rank) {
      topk_scores.push_back(row[ranking[rank]]);
      topk_ids.push_back(ranking[rank]);
    }
  }
  EXPECT_EQ(AsDoubles(outputs[0]), out);
  EXPECT_EQ(AsDoubles(outputs[1]), ids);
  EXPECT_EQ(AsDoubles(outputs[2]), topk_scores);
  EXPECT_EQ(AsDoubles(outputs[3]), topk_ids);
}

PHI_CONFORMANCE_ROW(top_p_sampling, MakeExample, ExpectRight, {"x"});

}  // namespace
}  // namespace phi::test
