#include "tools/bench/host_cost.h"

#include <algorithm>
#include <chrono>

#include "phi/c_api.h"
#include "phi/extension.h"

namespace phi::bench {
namespace {

struct Parameters {
  uint64_t words[18];  // as many bytes as the sampler takes
};

__global__ void Empty(Parameters /*unused*/) { kps::WaitForPriorKernel(); }

// Short bursts never fill the launch queue, so the GPU's own speed stays out of the figure. The
// contenders take turns, so that they see the same machine.
std::vector<double> MedianMicroseconds(const GPUContext& ctx,
                                       const std::vector<std::function<void()>>& calls) {
  constexpr int kBursts = 301;
  constexpr int kCallsPerBurst = 100;
  std::vector<std::vector<double>> samples(calls.size());
  for (int burst = 0; burst < kBursts; ++burst) {
    for (size_t i = 0; i < calls.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      for (int call = 0; call < kCallsPerBurst; ++call) calls[i]();
      const std::chrono::duration<double, std::micro> elapsed =
          std::chrono::steady_clock::now() - start;
      samples[i].push_back(elapsed.count() / kCallsPerBurst);
      ctx.Wait();
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& times : samples) {
    std::sort(times.begin(), times.end());
    medians.push_back(times[kBursts / 2]);
  }
  return medians;
}

phi_tensor ForC(DenseTensor& tensor, DLDataType dtype) {
  return {{tensor.data(),
           {kDLCUDA, 0},
           tensor.dims().size(),
           dtype,
           const_cast<int64_t*>(tensor.dims().Get()),
           nullptr,
           0},
          0};
}

void Check(phi_status status) { PADDLE_ENFORCE(status == PHI_OK, "%s", phi_last_error()); }

}  // namespace

HostCost MeasureHostCost(const GPUContext& ctx) {
  std::vector<float> values(1024, 1.F / 1024);
  const DenseTensor host =
      DenseTensor::Borrow(values.data(), CPUPlace(), {DataType::FLOAT32, {1024}});
  DenseTensor x, ps, out, ids;
  Copy(ctx, host, ctx.GetPlace(), true, &x);
  values[0] = 0.9F;
  Copy(ctx, host.Slice(0, 1), ctx.GetPlace(), true, &ps);
  x.Resize({1, 1024});
  const Op op = FindOp("top_p_sampling");
  op(ctx, {x, ps}, {}, {&out, &ids});

  const DLDataType float32{kDLFloat, 32, 1};
  const phi_tensor tensors[] = {ForC(x, float32), ForC(ps, float32), ForC(out, float32),
                                ForC(ids, {kDLInt, 64, 1})};
  const phi_input inputs[] = {{&tensors[0], 1}, {&tensors[1], 1}};
  const phi_tensor* outputs[] = {&tensors[2], &tensors[3]};
  const phi_call call{
      {inputs, 2, nullptr, 0}, outputs, 2, nullptr, nullptr, ctx.stream(), nullptr, 0};
  const phi_op* c_op = nullptr;
  phi_context* c_context = nullptr;
  Check(phi_op_find("top_p_sampling", &c_op));
  Check(phi_context_create({kDLCUDA, 0}, nullptr, &c_context));
  const std::unique_ptr<phi_context, void (*)(phi_context*)> owned(c_context, phi_context_destroy);

  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const bool overlaps = ctx.uses_dependent_launch() && MaxClusterBlocks<Empty>(ctx) > 1;
  const cudaLaunchConfig_t config{dim3(1),      dim3(256), 0,
                                  ctx.stream(), &overlap,  overlaps ? 1U : 0U};

  const std::vector<double> medians = MedianMicroseconds(
      ctx, {[&] { PADDLE_ENFORCE_GPU_SUCCESS(cudaLaunchKernelEx(&config, Empty, Parameters{})); },
            [&] { op(ctx, {x, ps}, {}, {&out, &ids}); },
            [&] { Check(phi_op_call(c_op, c_context, &call)); }});
  return {medians[0], medians[1], medians[2]};
}

}  // namespace phi::bench
