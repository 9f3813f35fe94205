#include "phi/core/gpu_graph.h"

#include <exception>

#include "core/context/gpu_device.h"
#include "core/cuda/prefetch.h"

namespace phi {

GPUGraph::GPUGraph(const GPUContext& ctx, const std::function<void()>& work)
    : GPUGraph(ctx, [&](const Prefetch& /*prefetch*/) { work(); }) {}

GPUGraph::GPUGraph(const GPUContext& ctx, const std::function<void(const Prefetch&)>& work)
    : ctx_(ctx) {
  PADDLE_ENFORCE(ctx.stream() != nullptr,
                 errors::PreconditionNotMet("CUDA's default stream cannot be captured; give the "
                                            "context a stream"));
  PADDLE_ENFORCE(!ctx.device_->IsCapturing(ctx.stream()),
                 errors::PreconditionNotMet("the context's stream is being captured already"));

  detail::GpuDevice& device = *ctx.device_;
  detail::StreamHandle branch;
  const Prefetch prefetch = [&](ArrayView<const DenseTensor*> tensors) {
    for (const DenseTensor* tensor : tensors) {
      PADDLE_ENFORCE(tensor != nullptr && tensor->place() == ctx.GetPlace(),
                     errors::InvalidArgument("a tensor to prefetch must be on %s", ctx.GetPlace()));
    }
    if (!branch) branch = device.CreateStream(0);
    device.OrderAfter(branch.get(), ctx.stream());
    GPUContext aside = ctx.WithStream(branch.get());
    aside.SetDependentLaunch(false);
    detail::PrefetchAsync(aside, tensors);
  };
  executable_ = device.Capture(ctx.stream(), [&] {
    std::exception_ptr error;
    try {
      work(prefetch);
    } catch (...) {
      error = std::current_exception();
    }
    // Even a capture that is abandoned has to end with its branch joined.
    if (branch) device.OrderAfter(ctx.stream(), branch.get());
    if (error) std::rethrow_exception(error);
  });
}

void GPUGraph::Replay() const { ctx_.device_->Replay(executable_.get(), ctx_.stream()); }

}  // namespace phi
