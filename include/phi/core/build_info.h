#pragma once

#include "phi/common/macros.h"

namespace phi {

struct BuildInfo {
  const char* version;
  const char* cuda_version;   // empty without the GPU backend
  const char* architectures;  // as CMake names them, such as "80-real, 90a-real"
  bool has_glog;
};

// Of the library that is loaded, which need not be the one that was compiled against.
PHI_API BuildInfo GetBuildInfo();

}  // namespace phi
