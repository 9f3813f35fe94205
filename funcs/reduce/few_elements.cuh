// The reduction kernel for outputs that each have a few elements.
//
// Internal header: its names are not part of the API.
#pragma once

#include "phi/funcs/reduce/batch.cuh"
#include "phi/primitives/dependent_launch.cuh"

namespace phi::funcs::detail {

// Neighbouring lanes take neighbouring outputs, and L1 puts their small loads together.
template <typename T, typename Fold, typename Sink>
__global__ __launch_bounds__(kReduceThreads) void ReduceFewElements(
    const T* x, const __grid_constant__ FewElementsPlan plan, Fold fold, const Sink sink) {
  constexpr int kOutputs = FewElementsPlan::kOutputsPerThread;
  constexpr int kDepth = 4;
  const int64_t first = int64_t{blockIdx.x} * kOutputs * kReduceThreads + threadIdx.x;
  const T* starts[kOutputs];
  typename Fold::Total totals[kOutputs];
#pragma unroll
  for (int o = 0; o < kOutputs; ++o) {
    starts[o] = x + plan.kept(min(first + o * kReduceThreads, plan.output_count - 1)).offset;
    totals[o] = fold.initial;
  }
  PrefetchAhead(x, plan.sweep);
  kps::WaitForPriorKernel();

#pragma unroll
  for (int done = 0; done < FewElementsPlan::kMostElements; done += kDepth) {
    if (done >= plan.length) break;
    T values[kOutputs][kDepth] = {};
#pragma unroll
    for (int i = 0; i < kDepth; ++i) {
#pragma unroll
      for (int o = 0; o < kOutputs; ++o) {
        if (done + i < plan.length)
          kps::ReadData<1>(starts[o] + plan.offsets[done + i]).UnpackTo(&values[o][i]);
      }
    }
#pragma unroll
    for (int o = 0; o < kOutputs; ++o) {
      totals[o] = fold.reducer(totals[o], fold(values[o], plan.length - done, done, 1));
    }
  }
#pragma unroll
  for (int o = 0; o < kOutputs; ++o) {
    const int64_t output = first + o * kReduceThreads;
    if (output < plan.output_count) sink.write(output, totals[o]);
  }
}

}  // namespace phi::funcs::detail
