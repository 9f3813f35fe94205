#pragma once

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

#include "phi/phi.h"

namespace example {

inline std::string MessageOf(const std::exception& error) {
  const auto* from_libphi = dynamic_cast<const phi::EnforceNotMet*>(&error);
  return from_libphi != nullptr ? from_libphi->message() : error.what();
}

// Returns work(), and puts the file's name in front of any error.
template <typename Work>
auto Blaming(const std::filesystem::path& path, Work work) try {
  return work();
} catch (const std::exception& error) {
  throw std::runtime_error(path.string() + ": " + MessageOf(error));
}

inline std::ifstream Open(const std::filesystem::path& path) {
  PADDLE_ENFORCE(!std::filesystem::is_directory(path), "it is a folder");
  std::ifstream file(path, std::ios::binary);
  PADDLE_ENFORCE(file.is_open(), "%s", std::strerror(errno));
  return file;
}

}  // namespace example
