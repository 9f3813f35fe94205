#include <phi/phi.h>

#include <cstdio>

#if defined(VLOG) || defined(CUDART_VERSION)
#error "phi.h must bring neither logging macros nor CUDA"
#endif

// Defined only where the engine has glog and gflags of its own.
[[gnu::weak]] void StartOwnLogging(int* argc, char*** argv);

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (StartOwnLogging != nullptr) StartOwnLogging(&argc, &argv);
  const phi::CPUContext ctx;
  float values[] = {0, 0, 3, 0.5};
  const auto x =
      phi::DenseTensor::Borrow(values, phi::CPUPlace(), {phi::DataType::FLOAT32, {1, 3}});
  const auto ps =
      phi::DenseTensor::Borrow(values + 3, phi::CPUPlace(), {phi::DataType::FLOAT32, {1}});
  phi::DenseTensor out, ids;
  phi::FindOp("top_p_sampling")(ctx, {x, ps}, {}, {&out, &ids});
  printf("token %d\n", static_cast<int>(*ids.data<int64_t>()));

  try {
    phi::FindOp("no_such_op");
  } catch (const phi::EnforceNotMet&) {
    puts("caught the library's exception");
  }

  if (argc > 1) {
    phi::LoadPlugin(argv[1]);
    phi::FindOp("example_clip")(ctx, {x}, {{"high", 2.F}}, {&out});
    printf("clipped to %g\n", out.data<float>()[2]);
  }
}
