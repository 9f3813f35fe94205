// Internal names: FlagPointer, RegisterFlag.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "phi/common/macros.h"

namespace phi::flags {

using FlagPointer = std::variant<bool*, int32_t*, int64_t*, uint64_t*, double*, std::string*>;

// Sets a flag from text. Not while other threads run ops: flags are plain variables.
PHI_API void SetFlagValue(const std::string& name, const std::string& text);

// Reads FLAGS_<name> from the environment, and offers the flag to the host's gflags as phi_<name>.
// The strings must be literals. Never throws, since it runs while a library loads.
PHI_API bool RegisterFlag(const char* name, const char* help, const char* file,
                          FlagPointer value) noexcept;

}  // namespace phi::flags
