#include "phi/core/copy.h"

#include <cstring>

#include "phi/common/enforce.h"
#include "phi/core/gpu_context.h"

namespace phi {

void Copy(const DeviceContext& ctx, const DenseTensor& source, const Place& place, bool blocking,
          DenseTensor* destination) {
  PADDLE_ENFORCE_NOT_NULL(destination, errors::InvalidArgument("Copy: the destination is null"));
  const void* from = source.data();
  const size_t bytes = source.meta().SpanBytes();
  const auto is_reachable = [&](const Place& end) {
    return is_host_place(end) || end == ctx.GetPlace();
  };
  PADDLE_ENFORCE(is_reachable(place) && (bytes == 0 || is_reachable(source.place())),
                 errors::InvalidArgument("Copy: a context on %s cannot copy from %s to %s",
                                         ctx.GetPlace(), source.place(), place));
  PADDLE_ENFORCE(source.meta().is_contiguous() && destination->meta().is_contiguous(),
                 errors::InvalidArgument("Copy: both tensors must be contiguous, but the source "
                                         "has strides %s and the destination %s",
                                         source.strides(), destination->strides()));

  // Filled on the side, since `destination` may be `source`, and must not change on an error.
  DenseTensor result = *destination;
  result.Resize(source.dims()).set_layout(source.layout());
  if (place.GetType() == AllocationType::GPUPINNED) {
    PADDLE_ENFORCE(result.place() == place,
                   errors::Unimplemented("Copy: a pinned destination must bring its own memory"));
    result.set_type(source.dtype());
  } else if (is_cpu_place(place)) {
    ctx.HostAlloc(&result, source.dtype());
  } else {
    ctx.Alloc(&result, source.dtype());
  }

  void* to = result.data();
  if (bytes > 0 && to != from) {
    if (is_host_place(place) && is_host_place(source.place())) {
      memmove(to, from, bytes);
    } else {
      static_cast<const GPUContext&>(ctx).CopyAsync(to, from, bytes);
      if (blocking || is_cpu_place(place)) ctx.Wait();
    }
  }
  *destination = result;
}

}  // namespace phi
