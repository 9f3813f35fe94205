// Whether strided views may share an address. A "no" is certain, and a "yes" may be too careful.
//
// Internal header: its names are not part of the API.
#pragma once

#include "phi/core/dense_tensor.h"

namespace phi {

PHI_API bool MayOverlapItself(const DenseTensorMeta& meta);

// For two tensors whose spans overlap. They are still apart if they take turns, as do Q, K and V in
// a packed product, or keys and values in one cache.
bool AreInterleaved(const DenseTensor& a, const DenseTensor& b);

}  // namespace phi
