#include <set>

#include "phi/kernels/top_p_sampling_kernel.h"
#include "tests/kernels/sampling/logit_sampler.h"
#include "tests/support/chi_square.h"
#include "tests/support/cuda_graph.cuh"
#include "tests/support/errors.h"

namespace phi::test {
namespace {

class SamplingOnGpu : public OnGpu {
 protected:
  template <typename AnySampler>
  void ExpectFreshReplays(AnySampler sampler, const Row& chances) const {
    std::set<std::vector<int64_t>> distinct = {sampler.Draw()};
    const Graph graph(gpu().stream(), [&] { sampler.Launch(); });
    ctx().GetGenerator()->SetCurrentSeed(5);
    Row counts(chances.size());
    for (int replay = 0; replay < 200; ++replay) {
      graph.Replay(gpu().stream());
      distinct.insert(sampler.Ids());
      for (const int64_t id : sampler.Ids()) ++counts[id];
    }
    EXPECT_EQ(distinct.size(), 201);
    EXPECT_TRUE(Fits(counts, chances));
  }
};

// The rows are wide enough for a cluster, whose blocks must all see the same replay.
TEST_F(SamplingOnGpu, ReplaysDrawAfreshAtTheRightRates) {
  const Row row = Rounded(SoftmaxRow(40000, 4, 1));
  ExpectFreshReplays(Sampler(ctx(), {row}, {0.8F}, DataType::FLOAT32, 16),
                     Distribution(row, {0.8F}));

  const Row logits = Rounded(GaussianRow(40000, 3, 1));
  for (const Request& request : {Request{1, 0, 0.8F}, Request{2, 50, 0.8F}}) {
    ExpectFreshReplays(LogitSampler(ctx(), {logits}, {request}, DataType::FLOAT32, 16),
                       Chances(logits, request));
  }
}

TEST_F(SamplingOnGpu, TheKernelLinksByNameAndNeedsAGpuContext) {
  Sampler s(ctx(), {{0, 0, 1}}, {0.5});
  TopPSamplingKernel<float>(gpu(), s.x, s.ps, none, none, -1, 0, "truncated", &s.out, &s.ids,
                            nullptr, nullptr);
  EXPECT_THAT(s.Ids(), testing::ElementsAre(2));

  const CPUContext cpu;
  KernelContext call(&cpu);
  const KernelKey key(Backend::GPU, DataLayout::NCHW, DataType::FLOAT32);
  EXPECT_REFUSED(KernelFactory::Instance().SelectKernel("top_p_sampling", key)(&call),
                 "context on cpu");
}

}  // namespace
}  // namespace phi::test
