// The library never initialises glog: that is the host's choice. Until then glog writes to stderr.
#include <gflags/gflags.h>
#include <glog/logging.h>

#include <forward_list>
#include <type_traits>

#include "core/host/host_runtime.h"

namespace phi::detail {

bool HasGlog() { return true; }

int HostVerbosity() { return FLAGS_v; }

void WriteToHostLog(logging::Severity severity, const char* file, int line,
                    const std::string& text) {
  google::LogMessage(file, line, static_cast<google::LogSeverity>(severity)).stream() << text;
}

void OfferFlagToHost(const char* name, const char* help, const char* file,
                     flags::FlagPointer value) {
  // gflags ends the process over a second flag of one name. A host's flags may be registered before
  // or after ours, so ours take a prefix as well as this check.
  static auto* const names = new std::forward_list<std::string>;  // gflags keeps pointers to them
  name = names->emplace_front(std::string("phi_") + name).c_str();
  gflags::CommandLineFlagInfo existing;
  if (gflags::GetCommandLineFlagInfo(name, &existing)) return;
  std::visit(
      [&](auto* current) {
        auto* default_value = new std::decay_t<decltype(*current)>(*current);  // and to this
        const gflags::FlagRegisterer registerer(name, help, file, current, default_value);
      },
      value);
}

}  // namespace phi::detail
