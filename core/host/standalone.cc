// For hosts that link glog or gflags statically, which abort if a library brings a shared copy.
#include <cstdio>
#include <cstdlib>

#include "core/host/host_runtime.h"

namespace phi::detail {

bool HasGlog() { return false; }

int HostVerbosity() {
  static const int level = [] {
    const char* text = getenv("GLOG_v");
    return text == nullptr ? 0 : static_cast<int>(strtol(text, nullptr, 10));
  }();
  return level;
}

void WriteToHostLog(logging::Severity severity, const char* file, int line,
                    const std::string& text) {
  fprintf(stderr, "%c libphi %s:%d] %s\n", "IWE"[static_cast<int>(severity)], file, line,
          text.c_str());
}

void OfferFlagToHost(const char* /*name*/, const char* /*help*/, const char* /*file*/,
                     flags::FlagPointer /*value*/) {}

}  // namespace phi::detail
