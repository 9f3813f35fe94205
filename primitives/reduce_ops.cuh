// Paddle's newer reducers, which keep the steps of a reduction together: compute(total, element),
// reduce(total, total), and post_process(total) for the result.
#pragma once

#include "phi/primitives/functors.h"
#include "phi/primitives/warp.cuh"

namespace phi::kps {
namespace details {

template <template <typename> class Reducer, typename InT, typename MPType, typename OutT,
          template <typename, typename> class Transform = IdentityFunctor>
struct ReduceOps {
  HOSTDEVICE static MPType initial() { return Reducer<MPType>::initial(); }
  HOSTDEVICE MPType compute(MPType total, InT x) const {
    return reduce(total, Transform<InT, MPType>()(x));
  }
  HOSTDEVICE MPType reduce(MPType a, MPType b) const { return Reducer<MPType>()(a, b); }
  HOSTDEVICE OutT post_process(MPType total) const { return numeric::Convert<OutT>(total); }
  // The total of the lane `distance` above this one.
  __device__ MPType shfl_sync(uint32_t lanes, MPType total, int distance) const {
    return backends::gpu::CudaShuffleDownSync(lanes, total, distance);
  }
};

}  // namespace details

template <typename InT, typename MPType = InT, typename OutT = MPType>
struct SumOps : details::ReduceOps<AddFunctor, InT, MPType, OutT> {};
template <typename InT, typename MPType = InT, typename OutT = MPType>
struct ProdOps : details::ReduceOps<MulFunctor, InT, MPType, OutT> {};
template <typename InT, typename MPType = InT, typename OutT = MPType>
struct MinOps : details::ReduceOps<MinFunctor, InT, MPType, OutT> {};
template <typename InT, typename MPType = InT, typename OutT = MPType>
struct MaxOps : details::ReduceOps<MaxFunctor, InT, MPType, OutT> {};
template <typename InT, typename MPType = InT, typename OutT = MPType>
struct LogicalAndOps : details::ReduceOps<LogicalAndFunctor, InT, MPType, OutT> {};
template <typename InT, typename MPType = InT, typename OutT = MPType>
struct LogicalOrOps : details::ReduceOps<LogicalOrFunctor, InT, MPType, OutT> {};

template <typename InT, typename MPType = InT, typename OutT = MPType>
struct MeanOps : SumOps<InT, MPType, OutT> {
  // `by` multiplies the total, so it is 1 / n.
  HOSTDEVICE explicit MeanOps(MPType by) : factor(by) {}
  HOSTDEVICE OutT post_process(MPType total) const {
    return numeric::Convert<OutT>(total * factor);
  }

  MPType factor;
};

template <typename InT, typename MPType = InT, typename OutT = MPType>
struct L2NormOps : details::ReduceOps<AddFunctor, InT, MPType, OutT, SquareFunctor> {
  HOSTDEVICE OutT post_process(MPType total) const {
    return numeric::Convert<OutT>(std::sqrt(static_cast<numeric::Wide<MPType>>(total)));
  }
};

}  // namespace phi::kps
