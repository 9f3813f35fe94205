// The library never initialises glog: that is the host's choice. Until then glog writes to stderr.
#include <glog/logging.h>

#include "phi/core/logging.h"

namespace phi::logging {

bool IsVerbose(int level) { return FLAGS_v >= level; }

void Write(Severity severity, const char* file, int line, const std::string& text) {
  google::LogMessage(file, line, static_cast<google::LogSeverity>(severity)).stream() << text;
}

}  // namespace phi::logging
