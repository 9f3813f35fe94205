// The parts of the ABI that concern the library as a whole.
#include <new>
#include <string>

#include "core/c_api/status.h"
#include "phi/core/build_info.h"
#include "phi/core/flags.h"
#include "phi/core/gpu_context.h"
#include "phi/core/kernel_factory.h"

using phi::c_api::Guarded;
using phi::c_api::NotNull;

namespace {

thread_local std::string last_error;

phi_status Keep(phi_status status, const char* text) noexcept {
  try {
    last_error = text;
  } catch (const std::bad_alloc&) {
    last_error.clear();
  }
  return status;
}

}  // namespace

phi_status phi::c_api::ReportCurrentException() noexcept {
  static_assert(static_cast<int>(ErrorCode::EXTERNAL) == PHI_EXTERNAL);
  try {
    throw;
  } catch (const EnforceNotMet& error) {
    const bool has_kind = error.code() != ErrorCode::LEGACY;
    return Keep(has_kind ? static_cast<phi_status>(error.code()) : PHI_UNKNOWN,
                error.message().c_str());
  } catch (const std::bad_alloc&) {
    return Keep(PHI_RESOURCE_EXHAUSTED, "out of memory");
  } catch (const std::exception& error) {
    return Keep(PHI_UNKNOWN, error.what());
  } catch (...) {
    return Keep(PHI_UNKNOWN, "something was thrown that is not a std::exception");
  }
}

int32_t phi_abi_version() { return PHI_ABI_VERSION; }
const char* phi_version() { return phi::GetBuildInfo().version; }
const char* phi_last_error() { return last_error.c_str(); }
int32_t phi_gpu_count() { return phi::backends::gpu::GetGPUDeviceCount(); }

phi_status phi_set_flag(const char* name, const char* value) {
  return Guarded([&] { phi::flags::SetFlagValue(NotNull(name, "name"), NotNull(value, "value")); });
}

phi_status phi_load_plugin(const char* path) {
  return Guarded([&] { phi::LoadPlugin(NotNull(path, "path")); });
}

const char* phi_registration_error(size_t index) {
  thread_local std::vector<std::string> errors;
  const phi_status status =
      Guarded([] { errors = phi::KernelFactory::Instance().RegistrationErrors(); });
  return status == PHI_OK && index < errors.size() ? errors[index].c_str() : nullptr;
}
