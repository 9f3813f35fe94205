// What Paddle's GPU files take for granted about CUDA: headers, build macros and portable names.
#pragma once

// IWYU pragma: begin_exports
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
// IWYU pragma: end_exports

#include "phi/common/complex.h"
#include "phi/core/allocator.h"
#include "phi/primitives/atomics.cuh"

#ifndef PADDLE_WITH_CUDA
#define PADDLE_WITH_CUDA
#endif
#define PADDLE_CUDA_FP16
#define PADDLE_CUDA_BF16

// Files say "using phi::PADDLE_CUDA_NUM_THREADS" inside namespace phi, which does no harm.
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diag_suppress 737
#endif

using phi::gpuStream_t;
using gpuError_t = cudaError_t;
using gpuMemcpyKind = cudaMemcpyKind;
inline constexpr gpuError_t gpuSuccess = cudaSuccess;
inline constexpr gpuMemcpyKind gpuMemcpyHostToDevice = cudaMemcpyHostToDevice;
inline constexpr gpuMemcpyKind gpuMemcpyDeviceToHost = cudaMemcpyDeviceToHost;
inline constexpr gpuMemcpyKind gpuMemcpyDeviceToDevice = cudaMemcpyDeviceToDevice;

namespace phi {

using ::gpuError_t;
using ::gpuMemcpyDeviceToDevice;
using ::gpuMemcpyDeviceToHost;
using ::gpuMemcpyHostToDevice;
using ::gpuMemcpyKind;

// CUDA's own type for T.
template <typename T>
struct PDDataTypeTraits {
  using DataType =
      std::conditional_t<std::is_same_v<T, float16>, half,
                         std::conditional_t<std::is_same_v<T, bfloat16>, __nv_bfloat16, T>>;
};

// Each part is atomic on its own.
template <typename T>
__device__ dtype::complex<T> CudaAtomicAdd(dtype::complex<T>* address,
                                           std::common_type_t<dtype::complex<T>> value) {
  return {CudaAtomicAdd(&address->real, value.real), CudaAtomicAdd(&address->imag, value.imag)};
}

}  // namespace phi
