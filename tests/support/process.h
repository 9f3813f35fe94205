#pragma once

#include <sys/wait.h>

#include <cstdio>
#include <filesystem>
#include <string>

#include "phi/common/enforce.h"

namespace phi::test {

// A path in the build folder, or the bundle, that this test runs from.
inline std::string BuiltFile(const std::string& relative_path) {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / relative_path;
}

struct Finished {
  int exit_code;       // -1 if it was killed
  std::string output;  // stdout and stderr
};

// `environment` and `arguments` are shell text.
inline Finished RunBuilt(const std::string& program, const std::string& arguments = "",
                         const std::string& environment = "") {
  const std::string command =
      Sprintf("%s '%s' %s 2>&1", environment, BuiltFile("bin/" + program), arguments);
  FILE* pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  PADDLE_ENFORCE_NOT_NULL(pipe, "cannot run %s", command);
  std::string output;
  for (int c = fgetc(pipe); c != EOF; c = fgetc(pipe)) output += static_cast<char>(c);
  const int status = pclose(pipe);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, output};
}

}  // namespace phi::test
