// The routing ops that need no ranking.
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/for_range.h"
#include "phi/kernels/moe_kernel.h"

namespace phi {
namespace {

template <typename T>
struct ServeWorkers {
  HOSTDEVICE void operator()(int64_t expert) const {
    T left = capacity[expert];
    for (int64_t i = expert; i < request_count; i += experts) {
      const T least = requests[i] < left ? requests[i] : left;
      const T granted = least > 0 ? least : 0;
      grants[i] = granted;
      left -= granted;
    }
  }

  const T* requests;
  const T* capacity;
  T* grants;
  int64_t experts;
  int64_t request_count;
};

template <typename T, typename Id>
struct DropWeakSecond {
  HOSTDEVICE void operator()(int64_t slot) const {
    const bool is_dropped =
        slot % width == 1 && weights[slot] + weights[slot] < draws[slot / width];
    out[slot] = is_dropped ? -1 : ids[slot];
  }

  const T* draws;
  const T* weights;
  const Id* ids;
  Id* out;
  int64_t width;
};

}  // namespace

template <typename T, typename Context>
void LimitByCapacityKernel(const Context& ctx, const DenseTensor& expert_count,
                           const DenseTensor& capacity, int n_worker, DenseTensor* out) {
  PHI_OPEN_KERNEL(limit_by_capacity, T, LimitByCapacityInferMeta, ctx, expert_count, capacity,
                  n_worker, out);
  funcs::ForRange(ctx, capacity.numel())(ServeWorkers<T>{
      expert_count.data<T>(), capacity.data<T>(), out->data<T>(), capacity.numel(), out->numel()});
}

template <typename T, typename Context>
void RandomRoutingKernel(const Context& ctx, const DenseTensor& prob, const DenseTensor& topk_value,
                         const DenseTensor& topk_idx, DenseTensor* out) {
  PHI_OPEN_KERNEL(random_routing, T, RandomRoutingInferMeta, ctx, prob, topk_value, topk_idx, out);
  const auto drop = [&](auto zero) {
    using Id = decltype(zero);
    funcs::ForRange(ctx, out->numel())(DropWeakSecond<T, Id>{prob.data<T>(), topk_value.data<T>(),
                                                             topk_idx.data<Id>(), out->data<Id>(),
                                                             out->dims()[1]});
  };
  topk_idx.dtype() == DataType::INT32 ? drop(int32_t{}) : drop(int64_t{});
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(limit_by_capacity, phi::LimitByCapacityKernel, int32_t, int64_t) {}
PHI_REGISTER_ON_EACH_BACKEND(random_routing, phi::RandomRoutingKernel, PHI_FLOAT_TYPES) {}
