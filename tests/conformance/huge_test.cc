// Ops that treat the items of their first axis alike, on more than 2^31 elements. The other
// families have such tests of their own.
#include <algorithm>

#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

class HugeBatch : public OnGpu {
 protected:
  static constexpr int64_t kElements = (int64_t{1} << 31) + (1 << 17);

  static bool IsBuilt(const std::string& op) {
    const std::vector<std::string> ops = ListOps();
    return std::count(ops.begin(), ops.end(), op) > 0;
  }

  void SetUp() override {
    OnGpu::SetUp();
    for (const char* op : {"uniform", "cast", "softmax", "flash_attn", "sample_logits"}) {
      if (!IsBuilt(op)) GTEST_SKIP() << "this build has no " << op;
    }
  }

  DenseTensor Call(const char* op, ArrayView<OpInput> inputs,
                   ArrayView<OpAttribute> attributes = {}) const {
    DenseTensor out;
    FindOp(op)(ctx(), inputs, attributes, {&out});
    return out;
  }

  // With as many items of this shape as make kElements.
  DenseTensor Noise(std::vector<int64_t> item) const {
    item.insert(item.begin(), kElements / product(make_ddim(item)));
    return Call("uniform", {}, {item, DataType::FLOAT16, Scalar(-2), Scalar(2)});
  }

  static DenseTensor Last(const DenseTensor& x) { return x.Slice(x.dims()[0] - 1, x.dims()[0]); }
  std::vector<double> Values(const DenseTensor& x) const { return AsDoubles(ToHost(ctx(), x)); }

  template <typename Compute>
  void ExpectLastAsIfAlone(const std::vector<int64_t>& item, Compute compute,
                           double tolerance = 0) const {
    const DenseTensor x = Noise(item);
    EXPECT_THAT(Values(Last(compute(x))),
                testing::Pointwise(testing::DoubleNear(tolerance), Values(compute(Last(x)))))
        << x.dims();
  }
};

TEST_F(HugeBatch, OfSoftmax) {
  for (const std::vector<int64_t>& item : {std::vector<int64_t>{64}, {1024}, {65536}, {16, 64}})
    ExpectLastAsIfAlone(item, [&](const DenseTensor& x) { return Call("softmax", {x}, {1}); });
}

TEST_F(HugeBatch, OfTransposes) {
  const auto transposed = [&](const DenseTensor& x, const std::vector<int>& axes) {
    return Call("transpose", {x}, {axes});
  };
  ExpectLastAsIfAlone({32, 64}, [&](const DenseTensor& x) { return transposed(x, {0, 2, 1}); });
  ExpectLastAsIfAlone({4, 8, 64},
                      [&](const DenseTensor& x) { return transposed(x, {0, 2, 1, 3}); });
  ExpectLastAsIfAlone(
      {1024}, [&](const DenseTensor& x) { return transposed(transposed(x, {1, 0}), {1, 0}); });
}

TEST_F(HugeBatch, OfProducts) {
  const DenseTensor w = ToDevice(ctx(), RandomTensor(DataType::FLOAT16, {64, 64}, 1, -0.1, 0.1));
  const DenseTensor bias = ToDevice(ctx(), RandomTensor(DataType::FLOAT16, {64}, 2, -1, 1));
  ExpectLastAsIfAlone({64}, [&](const DenseTensor& x) { return Call("matmul", {x, w}); }, 4e-3);
  ExpectLastAsIfAlone(
      {64},
      [&](const DenseTensor& x) { return Call("fc", {x, w, bias}, {1, std::string("gelu")}); },
      4e-3);
}

TEST_F(HugeBatch, OfAttention) {
  ExpectLastAsIfAlone(
      {128, 8, 64}, [&](const DenseTensor& x) { return Call("flash_attn", {x, x, x}); }, 2e-3);
}

TEST_F(HugeBatch, OfLogits) {
  ExpectLastAsIfAlone({131072}, [&](const DenseTensor& x) {
    const DenseTensor seeds = HostTensor({x.dims()[0]}, std::vector<int64_t>(x.dims()[0], 7));
    return Call("sample_logits", {x, none, none, none, none, ToDevice(ctx(), seeds)});
  });
}

TEST_F(HugeBatch, OfTableRowsAndSegments) {
  const DenseTensor table = Noise({1024});
  const auto rows = static_cast<int32_t>(table.dims()[0]);
  const DenseTensor ids = ToDevice(ctx(), HostTensor({rows}, std::vector<int32_t>(rows, rows - 1)));
  EXPECT_EQ(Values(Last(Call("embedding", {ids, table}))), Values(Last(table)));
  const DenseTensor offsets = ToDevice(ctx(), HostTensor<int32_t>({2}, {rows - 1, rows}));
  EXPECT_EQ(Values(Call("segment_mean", {table, offsets})), Values(Last(table)));
}

}  // namespace
}  // namespace phi::test
