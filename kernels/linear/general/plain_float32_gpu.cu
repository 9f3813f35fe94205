#include "kernels/linear/general/launch.cuh"

namespace phi::linear::general {
template void MultiplyBy<Method::kPlain>(const GPUContext&, const Problem<float>&);
}  // namespace phi::linear::general
