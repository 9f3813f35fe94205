#include "kernels/linear/general/launch.cuh"

namespace phi::linear::general {
template void MultiplyBy<Method::kPlain>(const GPUContext&, const Problem<float16>&);
}  // namespace phi::linear::general
