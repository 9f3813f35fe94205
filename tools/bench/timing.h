#pragma once

#include <cstddef>

#include "tools/bench/benchmark.h"

namespace phi::bench {

// Enough copies to fill 256 MB, so that large cases do not run from L2: from 2 to 32.
int CopiesFor(size_t bytes);

// Checks the result, captures 32 launches that rotate over the copies in one graph, and replays it
// 7 times after a warm-up. Returns the median, per launch.
double Microseconds(const GPUContext& ctx, Workload* workload, int copies);
// A short op gains from following itself. This is what it adds behind a kernel that has no
// dependent launch, as in an engine that has kernels of its own. Call it after Microseconds.
double AddedMicroseconds(const GPUContext& ctx, Workload* workload, int copies);

// A large device-to-device copy by the same method, counting bytes read and bytes written.
double CopyGigabytesPerSecond(const GPUContext& ctx);

}  // namespace phi::bench
