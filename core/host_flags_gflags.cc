#include <gflags/gflags.h>

#include <type_traits>

#include "core/host_flags.h"

namespace phi::flags {

void OfferToHost(const char* name, const char* help, const char* file, FlagPointer value) {
  // gflags ends the process over a second flag of one name. A host's flags may be registered before
  // or after ours, so ours take a prefix as well as this check.
  name = (new std::string(std::string("phi_") + name))->c_str();  // gflags keeps it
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
