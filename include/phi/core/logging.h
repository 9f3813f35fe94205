// VLOG and LOG. They write through glog without exposing it; GLOG_v sets the level.
//
// Internal names: IsVerbose, LineSink, Severity, Write.
#pragma once

#include <cstdint>
#include <sstream>
#include <string>

#include "phi/common/macros.h"

namespace phi::logging {

enum class Severity : uint8_t { kINFO, kWARNING, kERROR };

PHI_API bool IsVerbose(int level);
PHI_API void Write(Severity severity, const char* file, int line, const std::string& text);

// `sink & stream` writes the finished line, since & binds more loosely than <<.
struct LineSink {
  Severity severity;
  const char* file;
  int line;

  void operator&(const std::ostream& text) const {
    Write(severity, file, line, static_cast<const std::ostringstream&>(text).str());
  }
};

}  // namespace phi::logging

// A file that has included glog keeps glog's macros.
#ifndef VLOG
// NOLINTBEGIN(bugprone-macro-parentheses): the caller's << must bind inside the expression.
#define LOG(severity)                                                                   \
  ::phi::logging::LineSink{::phi::logging::Severity::k##severity, __FILE__, __LINE__} & \
      std::ostringstream().flush()
#define VLOG_IS_ON(level) PHI_UNLIKELY(::phi::logging::IsVerbose(level))
#define VLOG(level) !VLOG_IS_ON(level) ? void() : LOG(INFO)
// NOLINTEND(bugprone-macro-parentheses)
#endif
