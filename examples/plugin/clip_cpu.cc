#include "clip.h"

template <typename T>
void example::Run(const phi::CPUContext& /*ctx*/, const ClipCall<T>& call) {
  for (int64_t i = 0; i < call.size; ++i) call.Write(i);
}

PD_REGISTER_KERNEL(example_clip, CPU, ALL_LAYOUT, example::ClipKernel, float, phi::float16) {}
