#include "phi/primitives/atomics.cuh"

#include "tests/support/backends.h"
#include "tests/support/on_device.cuh"

namespace phi::test {
namespace {

constexpr int kThreads = 60;

// Elements 1 to 5 take the atomics, so small ones share a word. Add's old values follow from 8 on.
template <typename T>
struct Contend {
  __device__ void operator()(const int* /*in*/, T* out) const {
    const int me = blockIdx.x * blockDim.x + threadIdx.x;
    out[8 + me] = CudaAtomicAdd(out + 1, T(1));
    CudaAtomicMax(out + 2, T(me));
    CudaAtomicMin(out + 3, T(me + 1.F));
    CudaAtomicMul(out + 4, T(me % 20 == 0 ? 2 : 1));
    fastAtomicAdd(out + 5, me % 2, 2, T(1));
  }
};

template <typename T>
class Atomics : public OnGpu {};
using Types = testing::Types<int8_t, uint8_t, int16_t, int, unsigned, int64_t, uint64_t, float,
                             double, float16, bfloat16>;
TYPED_TEST_SUITE(Atomics, Types);

TYPED_TEST(Atomics, LoseNoUpdateAndReturnTheAddressedElement) {
  using T = TypeParam;
  std::vector<T> out =
      RunOnDevice(this->gpu(), {2, kThreads / 2}, Contend<T>(), std::vector<int>(1),
                  Tabulate<T>(8 + kThreads, [](int i) { return i + 3; }));
  std::sort(out.begin() + 8, out.end());
  const int firsts[] = {3, 4 + kThreads, kThreads - 1, 1, 7 * 8, 8 + 30, 9 + 30, 10};
  EXPECT_EQ(out, Tabulate<T>(8 + kThreads, [&](int i) { return i < 8 ? firsts[i] : i - 4; }));
}

struct Signs {
  __device__ void operator()(const int* /*in*/, int64_t* out) const {
    CudaAtomicMax(out, -5);
    CudaAtomicMin(out + 1, -5);
    CudaAtomicAdd(out + 2, -5);
    CudaAtomicAdd(reinterpret_cast<bool*>(out + 3) + 1, true);
  }
};

using SignedAtomics = OnGpu;
TEST_F(SignedAtomics, KeepTheirSignAndBoolsStayBools) {
  EXPECT_THAT(
      RunOnDevice(gpu(), {1, 2}, Signs(), std::vector<int>(1), std::vector<int64_t>{1, 1, 1, 0}),
      testing::ElementsAre(1, -5, -9, 256));
}

}  // namespace
}  // namespace phi::test
