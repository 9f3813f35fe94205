// Every kernel and launch shape, against the reference.
#include <cmath>
#include <random>
#include <set>

#include "phi/funcs/reduce/plan.h"
#include "tests/kernels/reduce/reference.h"
#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

struct Case {
  funcs::ReduceShape Shape() const {
    return {dims, axes.empty() ? ~funcs::AxisSet() : funcs::CheckedAxes("", "", axes, dims.size())};
  }

  DDim dims;
  Axes axes;
};

// Each kernel, whole and in parts, with ragged ends.
const Case kChosen[] = {{{3, 2052}, {1}},   {{3, 4104}, {1}},        {{3, 8192}, {1}},
                        {{3, 12289}, {1}},  {{2, 150001}, {1}},      {{5000, 3}, {1}},
                        {{7, 1001}, {0}},   {{301, 5, 3}, {1}},      {{1000, 16}, {1}},
                        {{33, 1000}, {1}},  {{37, 5, 4104}, {0, 2}}, {{3, 8, 1000}, {1}},
                        {{1000, 264}, {0}}, {{40001, 16}, {0}},      {{300, 77}, {1}},
                        {{100003, 3}, {0}}, {{2001, 5, 37}, {0, 2}}, {{1, 4096, 1}, {0, 2}}};

TEST(ReducePlan, TheChosenShapesReachEveryKernelWholeAndInParts) {
  for (const int element_bytes : {2, 4}) {
    std::set<std::tuple<size_t, int, bool>> reached;
    for (const Case& chosen : kChosen) {
      const auto plan = funcs::detail::PlanReduction(chosen.Shape(), element_bytes, true);
      const auto* tiles = std::get_if<funcs::detail::TilePlan>(&plan.kernel);
      reached.emplace(plan.kernel.index(), tiles ? static_cast<int>(tiles->unit) : 0,
                      plan.parts > 1);
    }
    EXPECT_EQ(reached.size(), 9);  // five kernels, of which one is never in parts
  }
}

class Shapes : public OnEachBackend {
 protected:
  void Check(const std::string& op, DataType dtype, const Case& tried, uint32_t seed) const {
    const DenseTensor x = InputFor(op, dtype, tried.dims, tried.Shape().length(), seed);
    EXPECT_TRUE(IsReduction(op, x, tried.axes, Run(op, x, tried.axes)));
  }

  DenseTensor Run(const std::string& op, const DenseTensor& x, const Axes& axes,
                  int shift = 0) const {
    GuardedTensor input(ctx(), x.meta(), shift);
    Copy(ctx(), x, ctx().GetPlace(), true, &input.tensor());
    const OpAttribute listed = AxesAttribute(op, axes);
    GuardedTensor out(ctx(), FindOp(op).InferMeta({x}, {listed})[0], shift);
    FindOp(op)(ctx(), {input.tensor()}, {listed}, {&out.tensor()});
    EXPECT_TRUE(out.GuardsAreIntact());
    return ToHost(ctx(), out.tensor());
  }
};
PHI_RUN_ON_EACH_BACKEND(Shapes);

TEST_P(Shapes, EveryKernelMatchesTheReference) {
  for (const Case& chosen : kChosen) {
    for (const DataType dtype : {DataType::FLOAT32, DataType::BFLOAT16, DataType::INT64}) {
      for (const char* op : {"sum", "mean", "min"}) Check(op, dtype, chosen, 1);
      if (chosen.axes.size() == 1) Check("argmax", dtype, chosen, 2);
    }
  }
}

// Each op has kernels of its own for these types.
TEST_P(Shapes, EveryOtherOpAndTunedTypeMatchesTheReference) {
  for (const Case& chosen : kChosen) {
    if (product(chosen.dims) > 40000) continue;
    for (const char* op : {"any", "all"}) Check(op, DataType::FLOAT32, chosen, 3);
    for (const DataType dtype : {DataType::FLOAT32, DataType::FLOAT16, DataType::BFLOAT16}) {
      for (const char* op : {"sum", "mean", "max", "min", "prod"}) Check(op, dtype, chosen, 3);
      const DenseTensor x = InputFor("sum", dtype, chosen.dims, chosen.Shape().length(), 4);
      const DenseTensor wide = RunOp(CPUContext(), "cast", {x}, {DataType::FLOAT32});
      const DenseTensor out =
          RunOp(ctx(), "sum", {x}, {AxesAttribute("sum", chosen.axes), DataType::FLOAT32});
      EXPECT_TRUE(IsReduction("sum", wide, chosen.axes, out));
    }
  }
}

TEST_P(Shapes, AnAddressChangesNoBit) {
  for (const Case& chosen : kChosen) {
    for (const DataType dtype : {DataType::FLOAT32, DataType::FLOAT16}) {
      const DenseTensor x = RandomTensor(dtype, chosen.dims, 1);
      const std::string aligned = BytesOf(Run("sum", x, chosen.axes));
      for (const int shift : {1, 2, 7}) {
        EXPECT_TRUE(BytesOf(Run("sum", x, chosen.axes, shift)) == aligned) << chosen.dims;
      }
    }
  }
}

// Extents lean toward 1, which is dropped, and toward multiples of a vector.
Case RandomCase(std::mt19937& random, bool has_one_axis) {
  const int rank = static_cast<int>(random() % DDim::kMaxRank) + 1;
  std::vector<int64_t> extents(rank);
  double bits_left = std::uniform_real_distribution(2.0, 18.0)(random);
  for (int axis = 0; axis < rank; ++axis) {
    const double bits =
        bits_left * std::uniform_real_distribution(0.0, 2.0)(random) / (rank - axis);
    extents[axis] = static_cast<int64_t>(std::exp2(std::min(bits, bits_left)));
    if (extents[axis] > 8 && random() % 2 == 0) extents[axis] &= -8;
    bits_left -= std::log2(extents[axis]);
  }
  Axes axes(has_one_axis ? 1 : random() % (rank + 1));
  for (int64_t& axis : axes) axis = static_cast<int64_t>(random() % (size_t{2} * rank)) - rank;
  return {make_ddim(extents), axes};
}

TEST_P(Shapes, RandomShapesAxesAndDtypesMatchTheReference) {
  std::mt19937 random(6);
  for (const std::string op :
       {"sum", "mean", "max", "min", "prod", "any", "all", "argmax", "argmin"}) {
    for (const KernelKey& key : FindOp(op).keys()) {
      if (key.backend() != backend()) continue;
      for (int repeat = 0; repeat < (op == "sum" ? 40 : 12); ++repeat) {
        const Case next = RandomCase(random, op.rfind("arg", 0) == 0);
        Check(op, key.dtype(), next, random());
      }
    }
  }
}

TEST_P(Shapes, ScratchIsASmallPartOfTheInput) {
  for (const Case& large :
       {Case{{1 << 28}, {0}}, Case{{16384, 4096}, {0}}, Case{{16384, 4096}, {1}},
        Case{{1 << 22, 17}, {0}}, Case{{3, 1 << 24}, {0}}}) {
    const DenseTensor x(DenseTensorMeta(DataType::FLOAT32, large.dims));
    EXPECT_LE(FindOp("sum").WorkspaceBytes(ctx(), {x}, {IntArray(large.axes)}),
              x.span_bytes() / 64);
  }
}

TEST_P(Shapes, TheWorkspaceQueryCoversEveryKindOfTotal) {
  for (const Case& chosen : kChosen) {
    for (const DataType dtype : {DataType::FLOAT32, DataType::BFLOAT16, DataType::INT32}) {
      const DenseTensor x = ToDevice(ctx(), RandomTensor(dtype, chosen.dims, 1));
      const auto expect_fits = [&](const char* name, ArrayView<OpAttribute> attributes) {
        const Op op = FindOp(name);
        const size_t bytes = std::max<size_t>(op.WorkspaceBytes(ctx(), {x}, attributes), 1);
        const Allocator::AllocationPtr workspace = ctx().AllocScratch(bytes);
        DenseTensor out;
        ctx().SetWorkspace(workspace->ptr(), bytes);
        EXPECT_NO_THROW(op(ctx(), {x}, attributes, {&out})) << name << dtype << chosen.dims;
        ctx().SetWorkspace(nullptr, 0);
      };
      for (const DataType to : {DataType::FLOAT16, DataType::FLOAT32, DataType::FLOAT64,
                                DataType::INT8, DataType::INT64}) {
        expect_fits("sum", {IntArray(chosen.axes), to});
        expect_fits("sum_raw", {IntArray(chosen.axes), false, true, to});
      }
      expect_fits("mean", {IntArray(chosen.axes)});
      expect_fits("argmax", {Scalar(chosen.axes[0])});
    }
  }
}

TEST_P(Shapes, ReachesPastTwoToTheThirtyFirstElement) {
  constexpr int64_t kRows = (int64_t{1} << 30) + 8;
  // One dtype with kernels of its own, and one without.
  for (const DataType dtype : {DataType::BFLOAT16, DataType::UINT8}) {
    if (backend() == Backend::CPU && dtype == DataType::BFLOAT16) continue;  // it has one path
    DenseTensor x, out;
    FindOp("full")(ctx(), {}, {IntArray{2 * kRows}, 0, dtype}, {&x});
    const std::string three = BytesOf(HostTensor(dtype, {1}, {3}));
    CopyBytes(ctx(), x.Slice(2 * kRows - 2, 2 * kRows).data(), three.data(), three.size());

    FindOp("argmax")(ctx(), {x}, {Scalar(0)}, {&out});
    EXPECT_THAT(Download<int64_t>(ctx(), out), testing::ElementsAre(2 * kRows - 2));
    if (backend() == Backend::CPU) continue;  // each pass takes seconds

    for (const auto& [dims, axis] : {std::pair<DDim, int64_t>{{kRows, 2}, 0},
                                     {{kRows, 2}, 1},
                                     {{kRows / 4, 8}, 0},
                                     {{kRows / 4, 8}, 1},
                                     {{2 * kRows, 1}, 1}}) {
      FindOp("sum")(ctx(), {x.Resize(dims)}, {IntArray{axis}}, {&out});
      const bool ends_on_it = axis == 1 && dims[1] > 1;
      EXPECT_EQ(AsDoubles(ToHost(ctx(), out.Slice(out.numel() - 2, out.numel()))),
                (std::vector<double>{ends_on_it ? 0.0 : 3.0, ends_on_it ? 3.0 : 0.0}))
          << dtype << dims << axis;
    }
  }
}

}  // namespace
}  // namespace phi::test
