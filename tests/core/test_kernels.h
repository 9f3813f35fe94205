#pragma once

#include "phi/phi.h"

namespace phi::test {

// test_kernels.cc registers these, for the CPU:
//   test_axpy    a schema, an alias and every kind of input: out = a * sum(xs) + bias + shift
//   test_bare    no schema, a list of outputs, and the layouts ALL_LAYOUT, NHWC and STRIDED
//   test_fill    no inputs, so that an attribute picks the dtype; it takes scratch, also on the GPU
//   test_echo    the rarer attribute types, which it writes out as text
using AxpyFunction = void (*)(const DeviceContext&, const std::vector<const DenseTensor*>&,
                              const optional<DenseTensor>&, const Scalar&, float, DenseTensor*);

}  // namespace phi::test
