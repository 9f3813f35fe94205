#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace bert {

struct Config {
  int64_t vocabulary;
  int64_t positions;  // the most tokens in a text
  int64_t token_types;
  int64_t width;
  int64_t inner_width;
  int64_t heads;
  int64_t layers;
  float epsilon;
  std::string activation;  // as fc names it
};

// From a Hugging Face folder's config.json. Throws, naming the cause, for anything but a BERT
// encoder.
Config LoadConfig(const std::filesystem::path& folder);

}  // namespace bert
