#include "kernels/linear/linear_gpu.cuh"

template void phi::linear::Multiply(const GPUContext&, const Problem<float>&);
