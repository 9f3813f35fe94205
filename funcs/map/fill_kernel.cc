#include "phi/funcs/fill.h"

#include "phi/common/complex.h"
#include "phi/core/argument_checks.h"
#include "phi/funcs/map/map.h"

#ifdef __CUDACC__
#include "phi/funcs/map/map.cuh"
#endif

namespace phi::funcs {
namespace {

template <typename T>
struct Constant {
  HOSTDEVICE T operator()() const { return value; }
  T value;
};

template <typename T>
void Fill(const DeviceContext& ctx, T* data, int64_t count, T value) {
#ifdef __CUDACC__
  if (is_gpu_place(ctx.GetPlace())) {
    return detail::MapElements(DowncastContext<GPUContext>(ctx), Array<T*, 1>{data}, count,
                               Constant<T>{value});
  }
#endif
  detail::MapElements(DowncastContext<CPUContext>(ctx), Array<T*, 1>{data}, count,
                      Constant<T>{value});
}

}  // namespace

void set_constant(const DeviceContext& ctx, DenseTensor* tensor, const Scalar& value) {
  const ArgumentChecks check("set_constant");
  check.That(tensor != nullptr, "the tensor is null");
  check.Contiguous("the tensor", tensor);
  const auto fill = [&](auto zero) {
    using T = decltype(zero);
    Fill(ctx, ctx.Alloc<T>(tensor), tensor->numel(), value.to<T>());
  };
  if (tensor->dtype() == DataType::COMPLEX64) return fill(complex64());
  if (tensor->dtype() == DataType::COMPLEX128) return fill(complex128());
  VisitDataType(tensor->dtype(), fill);
}

}  // namespace phi::funcs
