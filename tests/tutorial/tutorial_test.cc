// The calls that docs/tutorial.md makes. A test checks that the page shows this code.
#include <cmath>
#include <vector>

#include "phi/phi.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/process.h"
#include "tests/support/tensors.h"

namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

TEST(Tutorial, CallsAnOpOnTheCpu) {
  const phi::CPUContext ctx;
  const phi::Op softmax = phi::FindOp("softmax");

  std::vector<float> logits = {0, 0, 0, 0, 0, 1, 2, 3};
  const auto x =
      phi::DenseTensor::Borrow(logits.data(), phi::CPUPlace(), {phi::DataType::FLOAT32, {2, 4}});
  phi::DenseTensor out;
  softmax(ctx, {x}, {{"axis", -1}}, {&out});

  EXPECT_THAT(
      phi::test::AsDoubles(out),
      Pointwise(DoubleNear(1e-4), {0.25, 0.25, 0.25, 0.25, 0.0321, 0.0871, 0.2369, 0.6439}));
  EXPECT_REFUSED(softmax(ctx, {x}, {{"axis", 2}}, {&out}),
                 "softmax: axis must lie in [-2, 2) for x of rank 2, but holds 2");
}

TEST(Tutorial, ReplaysAGraph) {
  PHI_SKIP_WITHOUT(phi::Backend::GPU);
  const phi::DenseTensor x = phi::test::HostTensor<float>({2, 4}, {0, 0, 0, 0, 0, 1, 2, 3});

  const phi::GPUContext gpu;
  const phi::Op softmax = phi::FindOp("softmax"), argmax = phi::FindOp("argmax");
  phi::DenseTensor logits, probabilities, tokens;
  phi::Copy(gpu, x, gpu.GetPlace(), /*blocking=*/true, &logits);

  const auto step = [&] {
    softmax(gpu, {logits}, {}, {&probabilities});
    argmax(gpu, {probabilities}, {-1}, {&tokens});
  };
  step();  // allocates the outputs
  const phi::GPUGraph graph(gpu, step);

  graph.Replay();
  phi::DenseTensor on_host;
  phi::Copy(gpu, tokens, phi::CPUPlace(), /*blocking=*/true, &on_host);

  EXPECT_THAT(phi::test::AsDoubles(on_host), ElementsAre(0, 3));
  phi::Copy(gpu, phi::test::HostTensor<float>({2, 4}, {0, 9, 0, 0, 0, 0, 9, 0}), gpu.GetPlace(),
            true, &logits);
  graph.Replay();
  EXPECT_THAT(phi::test::Download<int64_t>(gpu, tokens), ElementsAre(1, 2));
}

class TutorialOps : public phi::test::OnEachBackend {
 protected:
  static void SetUpTestSuite() { phi::LoadPlugin(phi::test::BuiltFile("lib/libtutorial.so")); }
};
PHI_RUN_ON_EACH_BACKEND(TutorialOps);

TEST_P(TutorialOps, AUnaryOpIsAFunctorAndALine) {
  const phi::DenseTensor x = phi::test::HostTensor(phi::DataType::FLOAT16, {3}, {-1, 0, 2});
  EXPECT_THAT(phi::test::AsDoubles(phi::test::RunOp(ctx(), "tutorial_relu", {x})),
              ElementsAre(0, 0, 2));
  const phi::DenseTensor integers = phi::test::HostTensor<int>({1}, {1});
  EXPECT_REFUSED(phi::FindOp("tutorial_relu").InferMeta({integers}),
                 "x must be float32 or float16");
}

TEST(Tutorial, RunsItsOwnKernel) {
  PHI_SKIP_WITHOUT(phi::Backend::GPU);
  phi::LoadPlugin(phi::test::BuiltFile("lib/libtutorial.so"));
  const phi::GPUContext gpu;
  for (const int64_t width : {0, 2, 1001, 5000}) {
    const phi::DenseTensor x = phi::test::RandomTensor(phi::DataType::FLOAT16, {3, width}, 1);
    const std::vector<double> values = phi::test::AsDoubles(x);
    std::vector<double> expected(3);
    for (size_t i = 0; i < values.size(); ++i)
      expected[i / width] = std::hypot(expected[i / width], values[i]);
    EXPECT_THAT(phi::test::AsDoubles(phi::test::RunOp(gpu, "tutorial_row_length", {x})),
                Pointwise(DoubleNear(1e-3), expected));
  }
}

}  // namespace
