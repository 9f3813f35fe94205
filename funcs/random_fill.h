// The launcher of the random kernels. A distribution turns one Philox block into 16 bytes of
// output, and block v of the call's stream makes vector v. So an element depends on the stream and
// its index alone, never on the device, the launch or the length of the fill.
#pragma once

#include <algorithm>
#include <cstring>

#include "phi/funcs/elementwise.h"
#include "phi/primitives/random_source.h"

#ifdef __CUDACC__
#include "phi/funcs/map/random_fill.cuh"
#endif

namespace phi::funcs {
namespace detail {

template <typename T, typename Distribution>
void FillRandomly(const CPUContext& /*ctx*/, T* out, int64_t count, const kps::RandomSource& source,
                  const Distribution& distribution) {
  constexpr int64_t kWidth = kps::kVectorWidth<T>;
  for (int64_t first = 0; first < count; first += kWidth) {
    const AlignedVector<T, kWidth> values = distribution(source.stream.Block(first / kWidth));
    std::copy_n(values.val, std::min(kWidth, count - first), out + first);
  }
}

}  // namespace detail

// Allocates and fills `out`, which has its shape. A seed of 0 takes the next stream of the
// context's generator, unless there is nothing to fill. Any other is a fixed stream, and leaves it
// alone.
template <typename T, typename Distribution, typename Context>
void RandomKernel(const Context& ctx, DenseTensor* out, const Distribution& distribution,
                  int64_t seed = 0) {
  detail::CheckOperands("RandomKernel", ctx, {}, {}, {out}, kDataTypeOf<T>, 1);
  T* data = ctx.template Alloc<T>(out);
  if (out->numel() == 0) return;
  const kps::RandomSource source = seed == 0
                                       ? ctx.NextRandomCall().random
                                       : kps::RandomSource::Eager({static_cast<uint64_t>(seed), 0});
  detail::FillRandomly(ctx, data, out->numel(), source, distribution);
}

}  // namespace phi::funcs
