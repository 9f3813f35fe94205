#pragma once

#include "phi/core/flags.h"

namespace phi::flags {

// Lets a host that parses its command line with gflags set this flag, as --phi_<name>.
void OfferToHost(const char* name, const char* help, const char* file, FlagPointer value);

}  // namespace phi::flags
