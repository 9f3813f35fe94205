// The ops that docs/tutorial.md writes, as a plug-in. A test checks that the page shows this code.
#include "phi/extension.h"

template <typename T>
struct Relu {
  HOSTDEVICE T operator()(T x) const { return x < T(0) ? T(0) : x; }
};

PHI_REGISTER_UNARY_OP(tutorial_relu, Relu, float, phi::float16).Doc("max(x, 0).");

namespace kps = phi::kps;

constexpr int kThreads = 256;

template <typename T>
__global__ void RowLengths(const T* x, int64_t width, float* out) {
  constexpr int kWidth = kps::kVectorWidth<T>;
  const T* row = x + blockIdx.x * width;
  kps::WaitForPriorKernel();

  float squares = 0;
  for (int64_t done = 0; done < width; done += kThreads * kWidth) {
    T values[kWidth];
    kps::Init<T, kWidth>(values, T(0));
    kps::ReadData<T, kWidth, 1, /*IsBoundary=*/true>(values, row + done, width - done);
    for (const float value : values) squares += value * value;
  }
  squares = kps::Reduce(kps::ToFirstThread<kThreads>(), squares, kps::AddFunctor<float>());
  if (threadIdx.x == 0) out[blockIdx.x] = sqrtf(squares);
}

void RowLengthInferMeta(const phi::MetaTensor& x, phi::MetaTensor* out) {
  const phi::ArgumentChecks check("tutorial_row_length");
  check.Rank("x", x, 2);
  check.Contiguous("x", x);
  check.SetOutputs({{"out", out, phi::DataType::FLOAT32, {x.dims()[0]}}});
}

template <typename T, typename Context>
void RowLengthKernel(const Context& ctx, const phi::DenseTensor& x, phi::DenseTensor* out) {
  PHI_OPEN_KERNEL(tutorial_row_length, T, RowLengthInferMeta, ctx, x, out);
  phi::Launch<RowLengths<T>>(ctx, {x.dims()[0], kThreads}, x.data<T>(), x.dims()[1],
                             out->data<float>());
}

PD_REGISTER_KERNEL(tutorial_row_length, GPU, ALL_LAYOUT, RowLengthKernel, float, phi::float16) {}

PD_REGISTER_OP(tutorial_row_length)
    .Doc("The Euclidean length of each row.")
    .Input("x", "[rows, width].")
    .Output("out", "float32 [rows].")
    .Dtype(phi::DataType::FLOAT32)
    .InferMeta<RowLengthInferMeta>();
