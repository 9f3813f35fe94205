// What a program outside the library can do without the registry.
#include "phi/funcs/reduce.h"
#include "phi/kernels/arg_min_max_kernel.h"
#include "phi/kernels/reduce_kernel.h"
#include "tests/support/backends.h"
#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using testing::ElementsAre;

class Linked : public OnEachBackend {
 protected:
  DenseTensor Example() const {
    return ToDevice(ctx(), HostTensor<int32_t>({2, 3}, {1, 2, 4, -1, -2, -4}));
  }
};
PHI_RUN_ON_EACH_BACKEND(Linked);

TEST_P(Linked, KernelsCanBeCalledDirectly) {
  DenseTensor sums, is_any, places;
  WithContext([&](const auto& device) {
    SumKernel<int32_t>(device, Example(), {1}, DataType::UNDEFINED, false, &sums);
    AnyRawKernel<int32_t>(device, Example(), {0}, false, true, &is_any);
    ArgMaxKernel<int32_t>(device, Example(), 1, false, false, DataType::INT32, &places);
  });
  EXPECT_THAT(Download<int64_t>(ctx(), sums), ElementsAre(7, -7));
  EXPECT_THAT(AsDoubles(ToHost(ctx(), is_any)), ElementsAre(1));
  EXPECT_THAT(Download<int32_t>(ctx(), places), ElementsAre(2, 0));
}

TEST_P(Linked, AMeanKeepsItsTransformAndNoAxesReduceNothing) {
  DenseTensor means, squares;
  WithContext([&](const auto& device) {
    using Square = kps::SquareFunctor<int32_t, double>;
    funcs::ReduceKernel<int32_t, double, kps::AddFunctor, Square, true>(
        device, Example(), &means.Resize({1}), Square(), {0, -1});
    funcs::ReduceKernel<int32_t, double, kps::AddFunctor>(device, Example(),
                                                          &squares.Resize({2, 3}), Square(), {});
  });
  EXPECT_THAT(Download<double>(ctx(), means), ElementsAre(7));
  EXPECT_THAT(Download<double>(ctx(), squares), ElementsAre(1, 4, 16, 1, 4, 16));
}

struct Counted {
  HOSTDEVICE int operator()(int x) const {
    ++*calls;
    return x;
  }

  int* calls;
};

TEST(ReduceKernel, CallsTheTransformOnceForEachElement) {
  int calls = 0;
  DenseTensor y;
  funcs::ReduceKernel<int, int, kps::AddFunctor>(CPUContext(), HostTensor<int>({3}, {1, 2, 3}),
                                                 &y.Resize({1}), Counted{&calls}, {0});
  EXPECT_EQ(calls, 3);
}

TEST(ReduceKernel, RefusesBadArguments) {
  DenseTensor x = HostTensor<float>({2, 2}, {1, 2, 3, 4}), y, row = x.Slice(1, 2);
  const auto sum = [&](DenseTensor* out, int axis) {
    funcs::ReduceKernel<float, float, kps::AddFunctor>(CPUContext(), x, out,
                                                       kps::IdentityFunctor<float>(), {axis});
  };
  EXPECT_REFUSED(sum(&y, 0), "must be given its shape");
  EXPECT_REFUSED(sum(&y.Resize({3}), 0), "y must have 2 elements");
  EXPECT_REFUSED(sum(&y.Resize({2}), 2), "reduce_dims must lie in [-2, 2)");
  EXPECT_REFUSED(sum(&row, 0), "overlaps");
  EXPECT_REFUSED(sum(&x, 0), "must be different tensors");
}

// Written as Paddle's are: initial() is for the host, and the calls for the device.
template <typename T>
struct Hypotenuse {
  T initial() { return 0; }
  __device__ T operator()(T a, T b) const { return sqrtf(a * a + b * b); }
};

struct DistanceFrom {
  __device__ float operator()(const float16& x) const {
    return fabsf(static_cast<float>(x) - origin);
  }

  float origin;
};

using OwnFunctors = OnGpu;

TEST_F(OwnFunctors, RunInEachKernelWithoutSeeingPadding) {
  const DenseTensor ones = HostTensor(DataType::FLOAT16, {360000}, std::vector<double>(360000, 1));
  DenseTensor x = ToDevice(ctx(), ones), y;
  for (const int64_t length : {4, 25, 400, 360000}) {
    for (const int axis : {0, 1}) {
      const int64_t outputs = x.numel() / length;
      x.Resize(axis == 0 ? DDim{length, outputs} : DDim{outputs, length});
      funcs::ReduceKernel<float16, float, Hypotenuse>(gpu(), x, &y.Resize({outputs}),
                                                      DistanceFrom{3}, {axis});
      const double norm = 2 * std::sqrt(length);
      EXPECT_THAT(AsDoubles(ToHost(ctx(), y)),
                  testing::Each(testing::DoubleNear(norm, 1e-5 * norm)));
    }
  }
}

}  // namespace
}  // namespace phi::test
