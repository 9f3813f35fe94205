#include "phi/kernels/top_p_sampling_kernel.h"
#include "tests/kernels/sampling/sampler.h"
#include "tests/support/errors.h"

PD_DECLARE_KERNEL(top_p_sampling, CPU, ALL_LAYOUT);

namespace phi::test {
namespace {

struct Call {
  DenseTensor x, ps;
  optional<DenseTensor> threshold{}, topp_seed{};
  int k = 0;
  std::string mode = "truncated";
};

enum class Route : uint8_t { kHandle, kKernelContext, kVariadic, kLinked };
constexpr std::array kRoutes = {Route::kHandle, Route::kKernelContext, Route::kVariadic,
                                Route::kLinked};

class Arguments : public OnEachBackend {
 protected:
  DenseTensor Filled(DataType dtype, const DDim& dims) const {
    return ToDevice(ctx(), HostTensor(dtype, dims, Row(product(dims), 0.25)));
  }
  Call Good() const {
    return {Filled(DataType::FLOAT32, {40, 4}), Filled(DataType::FLOAT32, {40})};
  }

  const Kernel& Float32Kernel() const {
    return KernelFactory::Instance().SelectKernel("top_p_sampling",
                                                  {backend(), DataLayout::NCHW, DataType::FLOAT32});
  }

  void Run(Route route, const Call& c, DenseTensor* out, DenseTensor* ids) const {
    constexpr int kSeed = 3;
    if (route == Route::kHandle) {
      FindOp("top_p_sampling")(ctx(), {c.x, c.ps, c.threshold, c.topp_seed}, {kSeed, c.k, c.mode},
                               {out, ids});
    } else if (route == Route::kKernelContext) {
      KernelContext call(&ctx());
      for (const DenseTensor* input : {&c.x, &c.ps, c.threshold.get_ptr(), c.topp_seed.get_ptr()}) {
        call.EmplaceBackInput(input);
      }
      for (const Attribute& attribute : std::vector<Attribute>{kSeed, c.k, c.mode}) {
        call.EmplaceBackAttr(attribute);
      }
      for (DenseTensor* output : std::vector<DenseTensor*>{out, ids, nullptr, nullptr}) {
        call.EmplaceBackOutput(output);
      }
      Float32Kernel()(&call);
    } else if (route == Route::kVariadic || backend() != Backend::CPU) {
      using Function =
          void (*)(const DeviceContext&, const DenseTensor&, const DenseTensor&,
                   const optional<DenseTensor>&, const optional<DenseTensor>&, int64_t, int,
                   const std::string&, DenseTensor*, DenseTensor*, DenseTensor*, DenseTensor*);
      Float32Kernel().GetVariadicKernelFn<Function>()(ctx(), c.x, c.ps, c.threshold, c.topp_seed,
                                                      kSeed, c.k, c.mode, out, ids, nullptr,
                                                      nullptr);
    } else {
      TopPSamplingKernel<float>(DowncastContext<CPUContext>(ctx()), c.x, c.ps, c.threshold,
                                c.topp_seed, kSeed, c.k, c.mode, out, ids, nullptr, nullptr);
    }
  }

  template <typename Spoil>
  void ExpectRefused(const char* reason, Spoil spoil) const {
    Call call = Good();
    spoil(call);
    for (const Route route : kRoutes) {
      GuardedTensor out(ctx(), {DataType::FLOAT32, {40}}), ids(ctx(), {DataType::INT64, {40}});
      EXPECT_REFUSED(Run(route, call, &out.tensor(), &ids.tensor()), "top_p_sampling", reason);
      EXPECT_TRUE(out.IsUntouched() && ids.IsUntouched()) << reason;
      EXPECT_EQ(out.tensor().dims(), DDim({40})) << reason;
    }
  }
};
PHI_RUN_ON_EACH_BACKEND(Arguments);

TEST_P(Arguments, EveryRouteAndSpellingGivesTheSameTokens) {
  Call call = Good();
  call.ps = ToDevice(ctx(), HostTensor(DataType::FLOAT32, {40, 1}, Row(40, 0.6)));
  const std::vector<int64_t> expected =
      Sampler(ctx(), {Row(4, 0.25)}, {0.6F}, DataType::FLOAT32, 40).Draw(3);
  for (const Route route : kRoutes) {
    for (const char* mode : {"truncated", "truncate"}) {
      call.mode = mode;
      DenseTensor out, ids;
      Run(route, call, &out, &ids);
      EXPECT_EQ(ids.dims(), DDim({40, 1}));
      EXPECT_EQ(Download<int64_t>(ctx(), ids), expected);
    }
  }
}

TEST_P(Arguments, BadInputsAreRefusedOnEveryRoute) {
  constexpr DataType kFloat = DataType::FLOAT32;
  ExpectRefused("x must have rank 2, but has shape [160]", [&](Call& c) { c.x.Resize({160}); });
  ExpectRefused("int32", [&](Call& c) { c.x.set_type(DataType::INT32); });
  ExpectRefused("x must have a token to choose", [&](Call& c) { c.x.Resize({40, 0}); });
  ExpectRefused("ps must have one value per row, in shape [40] or [40, 1], but has shape [39]",
                [&](Call& c) { c.ps.Resize({39}); });
  ExpectRefused("but has shape [1, 40]", [&](Call& c) { c.ps.Resize({1, 40}); });
  ExpectRefused("ps must be float32, but is float16",
                [&](Call& c) { c.ps.set_type(DataType::FLOAT16); });
  ExpectRefused("ps must have a dtype and a shape", [&](Call& c) { c.ps = DenseTensor(); });
  ExpectRefused("threshold must have one value",
                [&](Call& c) { c.threshold = Filled(kFloat, {1}); });
  ExpectRefused("threshold must be float32",
                [&](Call& c) { c.threshold = Filled(DataType::FLOAT64, {40}); });
  ExpectRefused("topp_seed must have one value",
                [&](Call& c) { c.topp_seed = Filled(DataType::INT64, {41}); });
  ExpectRefused("topp_seed must be int32 or int64, but is int16",
                [&](Call& c) { c.topp_seed = Filled(DataType::INT16, {40}); });
  ExpectRefused("k must be at most the 4 columns of x, but is 5", [](Call& c) { c.k = 5; });
  ExpectRefused("k must be at most 1024, but is 1025", [](Call& c) { c.k = 1025; });
  ExpectRefused("but is \"Truncated\"", [](Call& c) { c.mode = "Truncated"; });
}

TEST_P(Arguments, BadOutputsAreRefusedBeforeTheGeneratorMoves) {
  Sampler sampler(ctx(), {Row(4, 0.25), Row(4, 0.25)}, {1});
  GuardedTensor narrow(ctx(), {DataType::INT32, {4}}),
      strided(ctx(), {DataType::INT64, {2}, DDim{2}});
  sampler.ids = narrow.tensor();
  EXPECT_REFUSED(sampler.Launch(), "ids must be int64, but is int32");
  sampler.ids = strided.tensor();
  EXPECT_REFUSED(sampler.Launch(), "ids must be contiguous");
  sampler.ids = DenseTensor();
  sampler.out = sampler.ps;
  EXPECT_REFUSED(sampler.Launch(), "out must not overlap ps");
  EXPECT_FALSE(sampler.ids.IsInitialized());
  Call call = Good();
  EXPECT_REFUSED(Run(Route::kHandle, call, &call.x, &sampler.ids), "out and x must be different");
  EXPECT_EQ(call.x.dims(), DDim({40, 4}));
  EXPECT_TRUE(narrow.IsUntouched() && strided.IsUntouched());
  EXPECT_EQ(ctx().GetGenerator()->GetState().offset, 0);
  for (const Route route : kRoutes)
    EXPECT_REFUSED(Run(route, Good(), &sampler.out, nullptr), "output ids");
}

TEST(TopPShapes, TheVocabularyIsBelowTwoToThe24) {
  const auto infer = [](int64_t vocabulary) {
    return FindOp("top_p_sampling")
        .InferMeta({DenseTensor(DenseTensorMeta(DataType::BFLOAT16, {2, vocabulary})),
                    DenseTensor(DenseTensorMeta(DataType::FLOAT32, {2}))});
  };
  const std::vector<DenseTensorMeta> outputs = infer((1 << 24) - 1);
  EXPECT_EQ(outputs[0].dtype, DataType::BFLOAT16);
  EXPECT_FALSE(outputs[2].valid());
  EXPECT_REFUSED(infer(1 << 24), "fewer than 2^24 columns", "[2, 16777216]");
}

TEST_P(Arguments, AllSixtyFourBitsOfASeedCount) {
  const Call call = Good();
  const auto draw = [&](const Attribute& seed) {
    DenseTensor out, ids;
    FindOp("top_p_sampling")(ctx(),
                             {call.x, ToDevice(ctx(), HostTensor({40}, std::vector(40, 1.0F)))},
                             {seed}, {&out, &ids});
    return Download<int64_t>(ctx(), ids);
  };
  EXPECT_EQ(draw(7), draw(int64_t{7}));
  EXPECT_NE(draw(7), draw((int64_t{1} << 32) + 7));
}

}  // namespace
}  // namespace phi::test
