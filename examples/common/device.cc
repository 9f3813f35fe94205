#include "device.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>

namespace example {

std::unique_ptr<phi::DeviceContext> OpenDevice(const std::string& name) {
  PADDLE_ENFORCE(name.empty() || name == "cpu" || name == "gpu",
                 "--device must be cpu or gpu, but is %s", name);
  try {
    if (name != "cpu") return std::make_unique<phi::GPUContext>();
  } catch (const phi::EnforceNotMet& no_gpu) {
    if (name == "gpu") throw;
    if (phi::backends::gpu::GetGPUDeviceCount() > 0) std::cerr << no_gpu.message() << '\n';
  }
  return std::make_unique<phi::CPUContext>();
}

phi::DataType DtypeNamed(const std::string& name) {
  for (const auto dtype :
       {phi::DataType::FLOAT32, phi::DataType::FLOAT16, phi::DataType::BFLOAT16}) {
    if (name == phi::Sprintf("%s", dtype)) return dtype;
  }
  PADDLE_THROW("--dtype must be float32, float16 or bfloat16, but is %s", name);
}

phi::DenseTensor Cast(const phi::DeviceContext& ctx, const phi::DenseTensor& tensor,
                      phi::DataType dtype) {
  phi::DenseTensor cast;
  phi::FindOp("cast")(ctx, {tensor}, {dtype}, {&cast});
  return cast;
}

std::vector<float> DownloadAsFloats(const phi::DeviceContext& ctx, const phi::DenseTensor& tensor) {
  phi::DenseTensor floats = Cast(ctx, tensor, phi::DataType::FLOAT32);
  phi::Copy(ctx, floats, phi::CPUPlace(), /*blocking=*/true, &floats);
  const float* values = floats.data<float>();
  return {values, values + floats.numel()};
}

double MicrosecondsEach(const phi::DeviceContext& ctx, int calls,
                        const std::function<void()>& call) {
  ctx.Wait();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  ctx.Wait();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  return time.count() / calls;
}

double MedianMicroseconds(const phi::DeviceContext& ctx, int calls,
                          const std::function<void()>& call) {
  MicrosecondsEach(ctx, calls, call);
  std::array<double, 7> times{};
  for (double& next : times) next = MicrosecondsEach(ctx, calls, call);
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace example
