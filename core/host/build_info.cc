#include "phi/core/build_info.h"

#include "build_config.h"
#include "core/host/host_runtime.h"

namespace phi {

BuildInfo GetBuildInfo() { return {kVersion, kCudaVersion, kArchitectures, detail::HasGlog()}; }

}  // namespace phi
