#include "kernels/attention/attention_gpu.cuh"

template void phi::attention::Attend(const GPUContext&, const Problem<float16>&);
