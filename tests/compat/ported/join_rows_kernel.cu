// Lays vectors side by side or one above another, padded to the longest, and counts their zeros.
#include "phi/compat/paddle.h"

PD_DEFINE_double(join_rows_padding, -1, "What join_rows pads with.");

namespace phi {

template <typename T>
struct Source {
  const T* data;
  int64_t length;
};

template <typename T>
__global__ void JoinRowsCUDAKernel(const Source<T>* sources, int count, int64_t source_stride,
                                   int64_t element_stride, T* out, int* zeros) {
  for (int s = blockIdx.y * blockDim.y + threadIdx.y; s < count; s += gridDim.y * blockDim.y) {
    CUDA_KERNEL_LOOP(i, sources[s].length) {
      out[s * source_stride + i * element_stride] = sources[s].data[i];
      if (static_cast<float>(sources[s].data[i]) == 0) CudaAtomicAdd(zeros, 1);
    }
  }
}

template <typename T, typename Context>
void JoinRowsKernel(const Context& dev_ctx, const std::vector<const DenseTensor*>& xs,
                    const std::string& data_format, DenseTensor* out, DenseTensor* zeros) {
  using NativeT = typename PDDataTypeTraits<T>::DataType;
  PADDLE_ENFORCE_GT(xs.size(), 0, common::errors::InvalidArgument("Input(Xs) is empty."));
  const bool by_rows = common::StringToDataLayout(data_format) == DataLayout::kNCHW;

  std::vector<Source<NativeT>> sources;
  int64_t longest = 1;
  for (const DenseTensor* x : xs) {
    sources.push_back({reinterpret_cast<const NativeT*>(x->data<T>()), x->numel()});
    longest = std::max(longest, x->numel());
  }
  const auto count = static_cast<int64_t>(xs.size());
  const DDim dims = by_rows ? common::make_ddim({count, longest}) : DDim({longest, count});
  phi::Full<T, Context>(dev_ctx, dims, FLAGS_join_rows_padding, out);

  const size_t bytes = sources.size() * sizeof(sources[0]);
  auto table = memory_utils::Alloc(dev_ctx.GetPlace(), bytes,
                                   phi::Stream(reinterpret_cast<phi::StreamId>(dev_ctx.stream())));
  memory_utils::Copy(dev_ctx.GetPlace(), table->ptr(), CPUPlace(), sources.data(), bytes,
                     dev_ctx.stream());
  DenseTensor counter;
  counter.Resize({1});
  int* counter_data = counter.mutable_data<int>(dev_ctx.GetPlace());
  funcs::set_constant(dev_ctx, &counter, 0);

  const auto* pooled = DeviceContextPool::Instance().GetByPlace(GPUPlace(dev_ctx.GetPlace()));
  const auto config = backends::gpu::GetGpuLaunchConfig2D(*pooled, longest, count);
  const auto strides = common::stride(dims);
  JoinRowsCUDAKernel<<<config.block_per_grid, config.thread_per_block, 0, dev_ctx.stream()>>>(
      static_cast<const Source<NativeT>*>(table->ptr()), count, strides[by_rows ? 0 : 1],
      strides[by_rows ? 1 : 0], reinterpret_cast<NativeT*>(out->data<T>()), counter_data);
  PADDLE_ENFORCE_GPU_SUCCESS(cudaGetLastError());
  phi::Copy(dev_ctx, counter, phi::CPUPlace(), false, zeros);
}

}  // namespace phi

PD_REGISTER_BUILTIN_KERNEL(join_rows, GPU, ALL_LAYOUT, phi::JoinRowsKernel, float, int,
                           paddle::float16, paddle::bfloat16) {
  kernel->OutputAt(1).SetBackend(phi::Backend::CPU).SetDataType(phi::DataType::INT32);
}
