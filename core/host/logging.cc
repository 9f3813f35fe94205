#include "phi/core/logging.h"

#include <mutex>

#include "core/host/host_runtime.h"
#include "phi/c_api.h"

namespace {

struct LogCallback {
  phi_log_callback function;
  void* user_data;
};

// Held during a callback, so that its user data may be freed once it has been replaced.
std::recursive_mutex callback_mutex;
LogCallback log_callback;

}  // namespace

void phi_set_log_callback(phi_log_callback callback, void* user_data) {
  const std::lock_guard lock(callback_mutex);
  log_callback = {callback, user_data};
}

namespace phi::logging {

bool IsVerbose(int level) { return detail::HostVerbosity() >= level; }

void Write(Severity severity, const char* file, int line, const std::string& text) {
  const std::lock_guard lock(callback_mutex);
  if (log_callback.function == nullptr) {
    detail::WriteToHostLog(severity, file, line, text);
  } else {
    log_callback.function(log_callback.user_data, static_cast<int32_t>(severity), file, line,
                          text.c_str());
  }
}

}  // namespace phi::logging
