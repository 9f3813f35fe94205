// Samples next tokens as an engine would: it looks the op up once, and then calls it at each step.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <memory>

#include "examples/sample/probabilities.h"
#include "phi/phi.h"

namespace {

constexpr float kTopP = 0.9F;
constexpr int kDrawsShown = 8;

std::unique_ptr<phi::DeviceContext> OpenDevice() try {
  auto gpu = std::make_unique<phi::GPUContext>(phi::GPUPlace(0));
  printf("Device: GPU, %s\n", gpu->properties().name.c_str());
  return gpu;
} catch (const phi::EnforceNotMet& no_gpu) {
  printf("Device: CPU (%s)\n", no_gpu.message().c_str());
  return std::make_unique<phi::CPUContext>();
}

phi::DenseTensor To(const phi::Place& place, const phi::DeviceContext& ctx,
                    const phi::DenseTensor& tensor) {
  phi::DenseTensor copy;
  phi::Copy(ctx, tensor, place, /*blocking=*/true, &copy);
  return copy;
}

template <typename Step>
double MicrosecondsPerCall(const phi::DeviceContext& ctx, Step step) {
  const auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double, std::micro> elapsed{};
  int calls = 0;
  for (int batch = 1; elapsed.count() < 1e5; calls += batch, batch *= 2) {
    for (int i = 0; i < batch; ++i) step();
    ctx.Wait();
    elapsed = std::chrono::steady_clock::now() - start;
  }
  return elapsed.count() / calls;
}

// Returns whether every row had a token to choose.
bool Sample(const sample::Probabilities& input) {
  const std::unique_ptr<phi::DeviceContext> ctx = OpenDevice();
  const int64_t rows = input.x.dims()[0];
  std::vector<float> top_p(rows, kTopP);
  const phi::DenseTensor x = To(ctx->GetPlace(), *ctx, input.x);
  const phi::DenseTensor ps =
      To(ctx->GetPlace(), *ctx,
         phi::DenseTensor::Borrow(top_p.data(), phi::CPUPlace(), {phi::DataType::FLOAT32, {rows}}));

  const phi::Op top_p_sampling = phi::FindOp("top_p_sampling");
  phi::DenseTensor out, ids;
  const auto step = [&] { top_p_sampling(*ctx, {x, ps}, {}, {&out, &ids}); };

  std::vector<std::string> draws(rows);
  for (int draw = 0; draw < kDrawsShown; ++draw) {
    step();
    const phi::DenseTensor chances = To(phi::CPUPlace(), *ctx, out);
    const phi::DenseTensor chosen = To(phi::CPUPlace(), *ctx, ids);
    for (int64_t row = 0; row < rows; ++row) {
      const bool is_unusable = std::isnan(phi::Scalar(chances.Slice(row, row + 1)).to<float>());
      draws[row] = is_unusable ? "  nothing to choose: it has no positive value"
                               : draws[row] + "  " + input.TextOf(chosen.data<int64_t>()[row]);
    }
  }
  printf("%d draws of the next token, at p = %g:\n\n", kDrawsShown, kTopP);
  for (int64_t row = 0; row < rows; ++row) {
    printf("%s\n%s\n", input.row_labels.at(row).c_str(), draws[row].c_str());
  }
  printf("\n%.1f us per call on %s\n", MicrosecondsPerCall(*ctx, step), x.dims().to_str().c_str());
  return ctx->TakeDataFaults() == 0;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
    puts("usage: sample [FILE.npy]\n\nFILE holds probabilities, [rows, vocabulary] or one row.");
    return argv[1] == std::string("--help") ? 0 : 2;
  }
  return Sample(argc == 2 ? sample::LoadProbabilities(argv[1]) : sample::LoadShippedProbabilities())
             ? 0
             : 1;
} catch (const std::exception& error) {
  const auto* ours = dynamic_cast<const phi::EnforceNotMet*>(&error);
  fprintf(stderr, "sample: %s\n", ours ? ours->message().c_str() : error.what());
  return 1;
}
