#include <gflags/gflags.h>

#include <type_traits>

#include "core/host_flags.h"

namespace phi::flags {

void OfferToHost(const char* name, const char* help, const char* file, FlagPointer value) {
  // gflags ends the process over a second flag of one name.
  gflags::CommandLineFlagInfo existing;
  if (gflags::GetCommandLineFlagInfo(name, &existing)) return;
  std::visit(
      [&](auto* current) {
        auto* default_value = new std::decay_t<decltype(*current)>(*current);  // gflags keeps it
        const gflags::FlagRegisterer registerer(name, help, file, current, default_value);
      },
      value);
}

}  // namespace phi::flags
