// A functor applied to each of a thread's NX * NY registers. Results are cast to OutT.
#pragma once

#include "phi/common/bit_cast.h"

namespace phi::kps {
namespace details {

template <int N, typename OutT, typename Compute>
__device__ __forceinline__ void Generate(OutT* out, Compute compute) {
#pragma unroll
  for (int i = 0; i < N; ++i) out[i] = static_cast<OutT>(compute(i));
}

}  // namespace details

template <typename InT, typename OutT, int NX, int NY, typename OpFunc>
__device__ __forceinline__ void ElementwiseConstant(OutT* out, OpFunc f) {
  details::Generate<NX * NY>(out, [&](int /*i*/) { return f(); });
}

template <typename InT, typename OutT, int NX, int NY, typename OpFunc>
__device__ __forceinline__ void ElementwiseUnary(OutT* out, const InT* in, OpFunc f) {
  details::Generate<NX * NY>(out, [&](int i) { return f(in[i]); });
}

template <typename InT, typename OutT, int NX, int NY, typename OpFunc>
__device__ __forceinline__ void ElementwiseBinary(OutT* out, const InT* in1, const InT* in2,
                                                  OpFunc f, int /*read_lens*/ = NX) {
  details::Generate<NX * NY>(out, [&](int i) { return f(in1[i], in2[i]); });
}

template <typename InT, typename OutT, int NX, int NY, typename OpFunc>
__device__ __forceinline__ void ElementwiseTernary(OutT* out, const InT* in1, const InT* in2,
                                                   const InT* in3, OpFunc f) {
  details::Generate<NX * NY>(out, [&](int i) { return f(in1[i], in2[i], in3[i]); });
}

// f takes a pointer to one element's Arity values.
template <typename InT, typename OutT, int NX, int NY, int Arity, typename OpFunc>
__device__ __forceinline__ void ElementwiseAny(OutT* out, const InT (*ins)[NX * NY], OpFunc f) {
  details::Generate<NX * NY>(out, [&](int i) {
    InT arguments[Arity];
    details::Generate<Arity>(arguments, [&](int input) { return ins[input][i]; });
    return f(arguments);
  });
}

// in1 is one row of NX, which meets each of the NY rows of in2.
template <typename InT, typename OutT, int NX, int NY, typename OpFunc>
__device__ __forceinline__ void CycleBinary(OutT* out, const InT* in1, const InT* in2, OpFunc f) {
  details::Generate<NX * NY>(out, [&](int i) { return f(in1[i % NX], in2[i]); });
}

// One call of f(state) returns a CUDA vector, such as float4, whose first fields fill `out`.
template <typename StateType, typename OutT, int ReturnsCount, typename OpFunc>
__device__ __forceinline__ void ElementwiseRandom(OutT* out, OpFunc f, StateType* state) {
  const auto drawn = f(state);
  static_assert(ReturnsCount * sizeof(drawn.x) <= sizeof(drawn), "f returns too few values");
  decltype(f(state).x) fields[ReturnsCount];
  memcpy(fields, &drawn, sizeof(fields));
  details::Generate<ReturnsCount>(out, [&](int i) { return fields[i]; });
}

}  // namespace phi::kps
