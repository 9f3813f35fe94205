// out[bags[i]] += weights[i] * x[i], in the manner of an older Paddle file.
#include "glog/logging.h"
#include "paddle/common/flags.h"
#include "paddle/phi/backends/gpu/gpu_context.h"
#include "paddle/phi/backends/gpu/gpu_primitives.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/full_kernel.h"
#include "paddle/phi/kernels/index_add_kernel.h"

COMMON_DECLARE_int64(embedding_deterministic);

namespace phi {

using phi::PADDLE_CUDA_NUM_THREADS;

static constexpr int kNumCUDAThreads = PADDLE_CUDA_NUM_THREADS;
static constexpr int64_t kNumMaximumNumBlocks = 4096;

static inline int NumBlocks(const int64_t n) {
  return std::min((n + kNumCUDAThreads - 1) / kNumCUDAThreads, kNumMaximumNumBlocks);
}

struct BagChecker {
  HOSTDEVICE int64_t operator()(int64_t bag) const {
    PADDLE_ENFORCE(bag >= 0, "A bag is negative.");
    PADDLE_ENFORCE(bag < num_bags, "Bag %ld is not below %ld.", bag, num_bags);
    return bag;
  }
  int64_t num_bags;
};

template <typename T>
__global__ void BagSumCUDAKernel(const T* x, const int64_t* bags, const T* weights, int64_t numel,
                                 int64_t width, BagChecker checked, T* out, int64_t* sizes) {
  PADDLE_ENFORCE(width > 0, "The rows are empty.");
  CUDA_KERNEL_LOOP_TYPE(i, numel, int64_t) {
    const int64_t bag = checked(bags[i / width]);
    const T weight = weights ? weights[i / width] : static_cast<T>(1);
    phi::CudaAtomicAdd(out + bag * width + i % width, weight * x[i]);
    if (i % width == 0) phi::CudaAtomicAdd(sizes + bag, 1);
  }
}

template <typename T, typename Context>
void BagSumKernel(const Context& dev_ctx, const DenseTensor& x, const DenseTensor& bags,
                  const paddle::optional<DenseTensor>& weights, int num_bags, DenseTensor* out,
                  DenseTensor* sizes) {
  PADDLE_ENFORCE_EQ(bags.dtype(), DataType::INT64,
                    phi::errors::InvalidArgument("Input(Bags) is %s.", bags.dtype()));
  const auto matrix = phi::flatten_to_2d(x.dims(), 1);
  PADDLE_ENFORCE_EQ(bags.numel(), matrix[0],
                    phi::errors::InvalidArgument("Input(Bags) is [%s], but Input(X) is [%s].",
                                                 bags.dims(), x.dims()));
  PADDLE_ENFORCE_LE_INT_MAX(matrix[1], "width");

  out->Resize(phi::make_ddim({num_bags, matrix[1]}));
  T* out_data = dev_ctx.template Alloc<T>(out);
  phi::funcs::SetConstant<Context, T> set_zero;
  set_zero(dev_ctx, out, static_cast<T>(0));
  sizes->Resize({num_bags});
  int64_t* sizes_data = dev_ctx.template Alloc<int64_t>(sizes);
  phi::backends::gpu::GpuMemsetAsync(sizes_data, 0, num_bags * sizeof(int64_t), dev_ctx.stream());
  if (x.numel() == 0) return;

  const bool in_order = FLAGS_embedding_deterministic > 0;
  VLOG(2) << "bag_sum in order: " << in_order;
  BagSumCUDAKernel<T><<<in_order ? 1 : NumBlocks(x.numel()), in_order ? 1 : kNumCUDAThreads, 0,
                        dev_ctx.stream()>>>(x.data<T>(), bags.data<int64_t>(),
                                            weights ? weights->data<T>() : nullptr, x.numel(),
                                            matrix[1], BagChecker{num_bags}, out_data, sizes_data);
}

}  // namespace phi

PD_REGISTER_KERNEL(bag_sum, GPU, ALL_LAYOUT, phi::BagSumKernel, float, double, int64_t,
                   phi::dtype::float16, phi::dtype::bfloat16, phi::dtype::complex<float>,
                   phi::dtype::complex<double>) {
  kernel->InputAt(1).SetDataType(phi::DataType::INT64);
  kernel->OutputAt(1).SetDataType(phi::DataType::INT64);
}
