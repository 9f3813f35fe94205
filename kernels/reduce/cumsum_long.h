// One long line, which CUB scans in a single pass.
#pragma once

#include <cstddef>
#include <cstdint>

#include "phi/core/gpu_context.h"

namespace phi::reduce {

// CUB takes a word or two for each tile of thousands of elements, and checks that it has them.
inline size_t LongScanScratchBytes(int64_t length) { return length / 32 + (8 << 10); }

// For uint32_t and uint64_t, and fewer than 2^31 of them. `out` may be `x`.
template <typename Word>
void ScanLongLine(const GPUContext& ctx, const Word* x, Word* out, int length, bool exclusive);

}  // namespace phi::reduce
