#include <cmath>
#include <cstdlib>
#include <iostream>

#include "tests/kernels/gemm/reference.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

class Products : public OnEachBackendAndDtype {
 protected:
  static DenseTensor Random(const DDim& dims, uint32_t seed) {
    return RandomTensor(dtype(), dims, seed, -1, 1);
  }
  static DDim Swapped(DDim dims, bool swaps) {
    if (swaps) std::swap(dims[dims.size() - 1], dims[dims.size() - 2]);
    return dims;
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(Products, testing::ValuesIn(kFloatDataTypes));

TEST_P(Products, MatmulBroadcastsAndTransposes) {
  const DDim cases[][3] = {{{5, 7}, {7, 3}, {5, 3}},
                           {{1, 1}, {1, 1}, {1, 1}},
                           {{72, 136}, {136, 40}, {72, 40}},
                           {{3, 8, 16}, {16, 24}, {3, 8, 24}},
                           {{5, 16}, {3, 16, 8}, {3, 5, 8}},
                           {{2, 3, 4, 5}, {2, 3, 5, 6}, {2, 3, 4, 6}},
                           {{2, 1, 4, 5}, {3, 5, 6}, {2, 3, 4, 6}},
                           {{5, 2, 8, 16}, {2, 16, 8}, {5, 2, 8, 8}},
                           {{5, 2, 3, 0}, {2, 0, 4}, {5, 2, 3, 4}},
                           {{3, 2, 2, 4, 5}, {3, 1, 2, 5, 1}, {3, 2, 2, 4, 1}},
                           {{2, 4, 0}, {0, 3}, {2, 4, 3}},
                           {{0, 4, 2}, {1, 2, 3}, {0, 4, 3}}};
  for (const auto& [x_dims, y_dims, out_dims] : cases) {
    for (const bool transpose_x : {false, true}) {
      for (const bool transpose_y : {false, true}) {
        const DenseTensor x = Random(Swapped(x_dims, transpose_x), 1),
                          y = Random(Swapped(y_dims, transpose_y), 2);
        const DenseTensor out = RunOp(ctx(), "matmul", {x, y}, {transpose_x, transpose_y});
        EXPECT_EQ(out.dims(), out_dims);
        EXPECT_TRUE(IsProduct(out, x, y, transpose_x, transpose_y)) << transpose_x << transpose_y;
      }
    }
  }
}

TEST_P(Products, MatmulTakesVectors) {
  const DenseTensor vector = HostTensor(dtype(), {2}, {1, 2});
  const DenseTensor matrix = HostTensor(dtype(), {1, 2, 2}, {1, 2, 3, 4});
  EXPECT_TRUE(RoundsFrom(RunOp(ctx(), "matmul", {vector, matrix}, {true}), {7, 10}));
  EXPECT_TRUE(RoundsFrom(RunOp(ctx(), "matmul", {matrix, vector}), {5, 11}));
  EXPECT_EQ(RunOp(ctx(), "matmul", {matrix, vector}).dims(), DDim({1, 2}));
  const DenseTensor dot = RunOp(ctx(), "matmul", {vector, vector}, {false, true});
  EXPECT_EQ(dot.dims().size(), 0);
  EXPECT_TRUE(RoundsFrom(dot, {5}));
}

// The GPU takes these in several calls.
TEST_P(Products, MatmulTakesManyMatricesAndManyRows) {
  const DenseTensor x = Random({70000, 1, 2}, 1), y = Random({70000, 2, 2}, 2);
  EXPECT_TRUE(IsProduct(RunOp(ctx(), "matmul", {x, y}), x, y));
  for (const bool transpose : {false, true}) {
    const DenseTensor tall = Random(Swapped({(1 << 20) + 3, 2}, transpose), 1),
                      w = Random({2, 1}, 2);
    EXPECT_TRUE(IsProduct(RunOp(ctx(), "matmul", {tall, w}, {transpose}), tall, w, transpose));
  }
}

TEST_P(Products, FcAddsItsBiasAndActivates) {
  for (const DDim& dims : {DDim{1, 1, 1}, DDim{5, 7, 3}, DDim{40, 64, 136}, DDim{3, 0, 8}}) {
    const DenseTensor input = Random({dims[0], dims[1]}, 1), w = Random({dims[1], dims[2]}, 2);
    const DenseTensor bias = Random({dims[2]}, 3);
    for (const char* activation : {"", "relu", "gelu", "gelu_tanh"}) {
      EXPECT_TRUE(IsDenseLayer(RunOp(ctx(), "fc", {input, w, bias}, {1, activation}), input, w,
                               bias, activation))
          << activation;
      EXPECT_TRUE(
          IsDenseLayer(RunOp(ctx(), "fc", {input, w}, {1, activation}), input, w, {}, activation))
          << activation;
    }
  }
}

TEST_P(Products, FcAddsItsBiasBeforeItRounds) {
  const auto filled = [&](const DDim& dims, double value) {
    return ToDevice(ctx(), HostTensor(dtype(), dims, std::vector(product(dims), value)));
  };
  for (const int64_t rows : {1, 40}) {
    for (const int64_t shift : {0, 1}) {
      const auto run = [&](double weight, const char* activation) {
        DenseTensor out;
        FindOp("fc")(ctx(),
                     {filled({rows, 16}, 64), filled({16, 8}, weight),
                      filled({9}, -9984).Slice(shift, shift + 8)},
                     {1, activation}, {&out});
        return ToHost(ctx(), out);
      };
      for (const char* activation : {"", "relu", "gelu", "gelu_tanh"}) {
        EXPECT_TRUE(RoundsFrom(run(68, activation), std::vector<double>(rows * 8, 59648)))
            << activation;
        // Below float16's range.
        EXPECT_TRUE(*activation == 0 ||
                    RoundsFrom(run(-68, activation), std::vector<double>(rows * 8)))
            << activation;
      }
    }
  }
}

TEST_P(Products, FcFlattensItsInputAndSkipsPadding) {
  std::vector<double> padded(size_t{6} * 5, NAN);
  padded[0] = 1;
  padded[5] = 10;
  const DenseTensor out =
      RunOp(ctx(), "fc",
            {HostTensor(dtype(), {1, 2, 1, 2}, {1, 2, 3, 4}), HostTensor(dtype(), {6, 5}, padded)},
            {2, "", true});
  EXPECT_EQ(out.dims(), DDim({1, 2, 1}));
  EXPECT_TRUE(RoundsFrom(out, {21, 43}));
}

TEST_P(Products, RefuseShapesThatDisagree) {
  const DenseTensor x = Random({2, 3, 4}, 1), w = Random({4, 5}, 2);
  EXPECT_REFUSED(RunOp(ctx(), "matmul", {x, w}, {true}), "matmul: x must have as many columns",
                 "3 against 4");
  EXPECT_REFUSED(RunOp(ctx(), "matmul", {x, Random({3, 4, 5}, 2)}),
                 "must broadcast, but are [2] and [3]");
  EXPECT_REFUSED(RunOp(ctx(), "matmul", {x, Random(make_ddim({}), 2)}), "y must have an axis");
  EXPECT_REFUSED(RunOp(ctx(), "matmul", {x, RandomTensor(DataType::INT32, {4}, 1)}),
                 "but is int32");
  EXPECT_REFUSED(RunOp(ctx(), "fc", {x, w}),
                 "fc: w must have a row for each of input's 12 columns");
  EXPECT_REFUSED(RunOp(ctx(), "fc", {x, w}, {3}), "in_num_col_dims must be in [1, 3)");
  EXPECT_REFUSED(RunOp(ctx(), "fc", {x, w, w}, {2}), "bias must have one value for each of 5");
  EXPECT_REFUSED(RunOp(ctx(), "fc", {x, w}, {2, "swish"}), "activation_type must be", "swish");
}

bool SurvivesWithoutCublasLt(const DeviceContext& ctx) {
  const DenseTensor x = HostTensor<float>({1, 1}, {3});
  flags::SetFlagValue("cublaslt_path", "/nowhere/libcublasLt.so");
  try {
    RunOp(ctx, "matmul", {x, x});
  } catch (const EnforceNotMet& error) {
    std::cerr << error.what();
  }
  const bool others_work = RoundsFrom(RunOp(ctx, "softmax", {x}), {1});
  flags::SetFlagValue("cublaslt_path", "");
  return others_work && RoundsFrom(RunOp(ctx, "matmul", {x, x}), {9});
}

using MissingCublasLt = OnGpu;

// In a new process, which has not loaded it.
TEST_F(MissingCublasLt, IsAnErrorThatSaysHowToGetItAndStopsNothingElse) {
  EXPECT_EXIT(exit(SurvivesWithoutCublasLt(ctx()) ? 0 : 1), testing::ExitedWithCode(0),
              "need cuBLASLt.*/nowhere.*nvidia-cublas");
}

}  // namespace
}  // namespace phi::test
