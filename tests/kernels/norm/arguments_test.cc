#include <cmath>

#include "tests/kernels/norm/norms.h"
#include "tests/support/errors.h"

namespace phi::test {
namespace {

class Arguments : public OnEachBackend {
 protected:
  DenseTensor Tensor(const DDim& dims, DataType dtype = DataType::FLOAT16) const {
    return ToDevice(ctx(), RandomTensor(dtype, dims, 1, 0, 2));
  }

  // The call must be refused, with this in its message, and leave its output as it was.
  void ExpectRefused(const char* op, ArrayView<OpInput> inputs, ArrayView<OpAttribute> attributes,
                     const std::string& message) const {
    GuardedTensor out(ctx(), {DataType::FLOAT16, {2, 3, 8}});
    DenseTensor second;
    std::vector<DenseTensor*> outputs = {&out.tensor(), &second};
    outputs.resize(std::min<size_t>(2, FindOp(op).schema().outputs.size()));
    EXPECT_REFUSED(FindOp(op)(ctx(), inputs, attributes, outputs), message);
    EXPECT_TRUE(out.IsUntouched());
    EXPECT_FALSE(second.IsInitialized());
  }
};
PHI_RUN_ON_EACH_BACKEND(Arguments);

TEST_P(Arguments, ShapesAndDtypesMustMatch) {
  const DenseTensor x = Tensor({2, 3, 8}), w = Tensor({8}), wide = Tensor({8}, DataType::FLOAT32);
  ExpectRefused(
      "rms_norm", {x, none, none, Tensor({7})}, {kEpsilon, 2},
      "rms_norm: norm_weight must have one value for each of 8 columns, but has shape [7]");
  ExpectRefused("rms_norm", {x, wide, none, w}, {kEpsilon, 2},
                "bias must be float16, but is float32");
  ExpectRefused("rms_norm", {x, none, Tensor({6, 8}), w}, {kEpsilon, 2},
                "residual must have x's shape [2, 3, 8]");
  ExpectRefused("fused_layer_norm", {x, none, none, w}, {kEpsilon}, "each of 24 columns");
  ExpectRefused("layer_norm", {x, Tensor({8}, DataType::BFLOAT16)}, {kEpsilon, 2},
                "scale must be float16 or float32");
  ExpectRefused("skip_layernorm", {x, x, w, w}, {kEpsilon, 1}, "begin_norm_axis must be the last");
  ExpectRefused("fused_layer_norm", {x, none, x}, {kEpsilon, 1.F, -1, 0.5F, 0, 127.F, -127.F},
                "quant_scale must not be positive without norm_weight");
  ExpectRefused("skip_layernorm", {x, Tensor({2, 3, 8}, DataType::FLOAT32), w, w}, {kEpsilon},
                "y must be float16");
  ExpectRefused("layer_norm", {Tensor(make_ddim({}))}, {}, "x must have an axis");
}

TEST_P(Arguments, AttributesMustBeUsable) {
  const DenseTensor x = Tensor({2, 3, 8}), w = Tensor({8});
  for (const int axis : {3, -4})
    ExpectRefused("layer_norm", {x}, {kEpsilon, axis}, "begin_norm_axis must be in [-3, 3)");
  for (const float epsilon : {-1e-5F, NAN, INFINITY})
    ExpectRefused("layer_norm", {x}, {epsilon}, "epsilon must be");
  ExpectRefused("fused_layer_norm", {x, none, x}, {kEpsilon, NAN}, "residual_alpha must be finite");
  const auto quantize = [&](float scale, int round_type, float max, float min,
                            const char* message) {
    ExpectRefused("rms_norm", {x, none, none, w}, {kEpsilon, 2, scale, round_type, max, min},
                  message);
  };
  quantize(1, 0, 0, 0, "quant_max_bound must be 127 for int8 or 448");
  quantize(1, 0, 127, 0, "quant_min_bound must be in [-128, 0), but is 0");
  quantize(1, 0, 448, -449, "quant_min_bound must be in [-448, 0)");
  quantize(1, 2, 448, -448, "quant_round_type must be 0 or 1");
  quantize(NAN, 0, 127, -127, "quant_scale must be a number");
  quantize(INFINITY, 0, 127, -127, "must be finite");
  quantize(1, 0, 127, -127, "out must be int8, but is float16");
  ExpectRefused("rms_norm_dynamic_quant", {x, none, w}, {kEpsilon, DataType::FLOAT16},
                "out_dtype must be int8 or float8_e4m3fn");
}

TEST_P(Arguments, StridesAndAliasesThatCannotWorkAreRefused) {
  DenseTensor block = Tensor({4096}), x = Tensor({2, 3, 8}), w = Tensor({8});
  const auto view = [&](const DDim& dims, const DDim& strides) {
    return DenseTensor::Borrow(block.data(), ctx().GetPlace(), {DataType::FLOAT16, dims, strides});
  };
  ExpectRefused("layer_norm", {view({2, 2, 2, 6}, {900, 100, 10, 1})}, {kEpsilon, 3},
                "at most two strides");
  ExpectRefused("layer_norm", {view({2, 3, 8}, {100, 10, 1})}, {},
                "x must be contiguous from axis 1 on");
  for (const DDim& strides : {DDim{24, 0, 1}, DDim{24, 7, 1}, DDim{16, 8, 1}}) {
    DenseTensor out = view({2, 3, 8}, strides);
    EXPECT_REFUSED(FindOp("layer_norm")(ctx(), {x}, {kEpsilon, 2}, {&out}),
                   "out must have rows that do not overlap");
  }
  EXPECT_REFUSED(
      FindOp("rms_norm")(ctx(), {x, none, none, w}, {kEpsilon, 2, 1.F, 0, 127.F, -127.F}, {&x}),
      "out may be x only if it has x's dtype");
  EXPECT_EQ(x.dtype(), DataType::FLOAT16);
}

TEST_P(Arguments, EmbeddingListsMustAgree) {
  const DenseTensor ids = Tensor({2, 3}, DataType::INT64), table = Tensor({5, 8}), w = Tensor({8});
  using List = std::vector<const DenseTensor*>;
  const auto embed = [&](const List& id_list, const List& tables, const char* message) {
    ExpectRefused("fused_embedding_eltwise_layernorm", {id_list, tables, w, w}, {}, message);
  };
  const DenseTensor longer = Tensor({2, 4}, DataType::INT64),
                    more = Tensor({3, 3}, DataType::INT32);
  const DenseTensor narrow = Tensor({5, 7}), wide = Tensor({5, 8}, DataType::FLOAT32);
  embed({&ids}, {&table, &table}, "ids must have a tensor for each of the 2 tables, but has 1");
  embed({&ids, &longer}, {&table, &table}, "one has shape [2, 4]");
  embed({&ids, &more}, {&table, &table}, "one has shape [3, 3]");
  embed({&ids, &table}, {&table, &table}, "ids must be int32 or int64");
  embed({&ids, &ids}, {&table, &narrow}, "embs must have one width");
  embed({&ids, &ids}, {&table, &wide}, "embs must be float16");
  embed(List(17, &ids), List(17, &table), "from 1 to 16 tables");
}

}  // namespace
}  // namespace phi::test
