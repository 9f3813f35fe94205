#include "kernels/attention/paged/paged_gpu.cuh"

template void phi::attention::paged::Attend(const GPUContext&, const Problem<float>&);
