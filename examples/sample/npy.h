#pragma once

#include <string>

#include "phi/phi.h"

namespace sample {

// Reads a NumPy .npy file of float16, float32 or float64, in either byte order and either axis
// order, into a contiguous host tensor. Throws, naming the cause, if the file is anything else.
phi::DenseTensor ReadNpy(const std::string& path);

}  // namespace sample
