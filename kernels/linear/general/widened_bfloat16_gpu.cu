#include "kernels/linear/general/launch.cuh"

namespace phi::linear::general {
template void MultiplyBy<Method::kWidened>(const GPUContext&, const Problem<bfloat16>&);
}  // namespace phi::linear::general
