#include "phi/extension.h"
#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

template <typename T>
__global__ void RoundTrip(const float* values, T* narrow, float* widened) {
  kps::WaitForPriorKernel();
  const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  narrow[i] = values[i];
  widened[i] = narrow[i];
}

// Every pattern of a float's top 20 bits, which takes in every midpoint, and each one's successor.
template <typename T>
void ExpectDeviceConvertsAsHostDoes(const GPUContext& ctx) {
  constexpr int64_t kCount = 1 << 21;
  std::vector<float> values(kCount);
  for (uint32_t i = 0; i < kCount; ++i) values[i] = detail::BitCast<float>(i / 2 << 12 | i % 2);
  const DenseTensor input = ToDevice(ctx, HostTensor({kCount}, values));
  DenseTensor narrow, widened;
  Launch<RoundTrip<T>>(ctx, {kCount / 256, 256}, input.data<float>(),
                       ctx.Alloc<T>(&narrow.Resize({kCount})),
                       ctx.Alloc<float>(&widened.Resize({kCount})));
  const std::vector<T> narrow_values = Download<T>(ctx, narrow);
  const std::vector<float> widened_values = Download<float>(ctx, widened);
  for (int64_t i = 0; i < kCount; ++i) {
    const T expected(values[i]);
    ASSERT_EQ(narrow_values[i].x, expected.x) << values[i];
    ASSERT_TRUE(widened_values[i] == expected ||
                (std::isnan(widened_values[i]) && std::isnan(values[i])));
  }
}

using NarrowFloatOnGpu = OnGpu;

TEST_F(NarrowFloatOnGpu, ConvertsAsTheHostDoes) {
  ExpectDeviceConvertsAsHostDoes<float16>(gpu());
  ExpectDeviceConvertsAsHostDoes<bfloat16>(gpu());
  ExpectDeviceConvertsAsHostDoes<float8_e4m3fn>(gpu());
  ExpectDeviceConvertsAsHostDoes<float8_e5m2>(gpu());
}

}  // namespace
}  // namespace phi::test
