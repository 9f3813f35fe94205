// A host that uses the library before main, and still holds contexts and tensors when it exits.
#include <cstdio>
#include <memory>

#include "phi/phi.h"

namespace {

struct Engine {
  Engine() {
    if (phi::backends::gpu::GetGPUDeviceCount() > 0) {
      ctx = std::make_unique<phi::GPUContext>();
    } else {
      ctx = std::make_unique<phi::CPUContext>();
    }
    std::vector<float> values = {0, 0, 1, 0.5};
    const auto host =
        phi::DenseTensor::Borrow(values.data(), phi::CPUPlace(), {phi::DataType::FLOAT32, {4, 1}});
    phi::Copy(*ctx, host.Slice(0, 3).Resize({1, 3}), ctx->GetPlace(), true, &x);
    phi::Copy(*ctx, host.Slice(3, 4), ctx->GetPlace(), true, &ps);
    phi::FindOp("top_p_sampling")(*ctx, {x, ps}, {}, {&out, &ids});
  }

  std::unique_ptr<phi::DeviceContext> ctx;
  phi::DenseTensor x, ps, out, ids;
};

// Made first, so destroyed last: after CUDA's own exit handlers have run.
phi::DenseTensor straggler;
const Engine engine;

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  straggler = engine.ids;
  phi::DenseTensor ids;
  phi::Copy(*engine.ctx, engine.ids, phi::CPUPlace(), true, &ids);
  printf("token %d\n", static_cast<int>(*ids.data<int64_t>()));
}
