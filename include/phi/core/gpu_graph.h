#pragma once

#include <functional>
#include <memory>

#include "phi/common/small_containers.h"
#include "phi/core/gpu_context.h"

namespace phi {

// A CUDA graph, for an engine that has no CUDA code of its own. Copies share the graph.
class PHI_API GPUGraph {
 public:
  // Has L2 fetch tensors, on a branch of the graph that starts after the calls so far and holds up
  // none of the later ones. It is a hint, on which only Hopper acts.
  using Prefetch = std::function<void(ArrayView<const DenseTensor*>)>;

  // Records the calls that `work` makes on the context's stream, and runs none of them. Their
  // tensors must outlive the replays. If `work` throws, the stream is usable again.
  GPUGraph(const GPUContext& ctx, const std::function<void()>& work);
  GPUGraph(const GPUContext& ctx, const std::function<void(const Prefetch&)>& work);

  // On the stream that it was recorded from, without waiting.
  void Replay() const;

 private:
  GPUContext ctx_;
  std::shared_ptr<void> executable_;
};

}  // namespace phi
