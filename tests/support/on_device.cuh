// Runs a piece of device code on host vectors.
#pragma once

#include <vector>

#include "phi/core/launch.cuh"
#include "phi/primitives/dependent_launch.cuh"
#include "tests/support/tensors.h"

namespace phi::test {

template <typename Body, typename In, typename Out>
__global__ __launch_bounds__(1024) void CallBody(Body body, const In* in, Out* out) {
  kps::WaitForPriorKernel();
  body(in, out);
}

// Every thread calls body(in, out). Returns what has become of `out`.
template <typename Body, typename In, typename Out>
std::vector<Out> RunOnDevice(const GPUContext& ctx, const LaunchShape& shape, Body body,
                             const std::vector<In>& in, const std::vector<Out>& out) {
  const DenseTensor input = ToDevice(ctx, HostTensor({static_cast<int64_t>(in.size())}, in));
  DenseTensor output = ToDevice(ctx, HostTensor({static_cast<int64_t>(out.size())}, out));
  Launch<CallBody<Body, In, Out>>(ctx, shape, body, input.data<In>(), output.data<Out>());
  return Download<Out>(ctx, output);
}

// value(0), value(1) and so on.
template <typename T, typename Value>
std::vector<T> Tabulate(int count, Value value) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<T>(value(i));
  return values;
}

}  // namespace phi::test
