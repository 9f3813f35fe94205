// Where logs go and who else can set flags. A library links with_glog.cc or standalone.cc, so
// the choice costs a relink and no rebuild.
#pragma once

#include "phi/core/flags.h"
#include "phi/core/logging.h"

namespace phi::detail {

bool HasGlog();
int HostVerbosity();
void WriteToHostLog(logging::Severity severity, const char* file, int line,
                    const std::string& text);
// Lets a host that parses its command line with gflags set this flag, as --phi_<name>.
void OfferFlagToHost(const char* name, const char* help, const char* file,
                     flags::FlagPointer value);

}  // namespace phi::detail
