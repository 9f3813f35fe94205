#pragma once

#include <algorithm>
#include <array>
#include <random>
#include <string>

namespace phi::test {

// A file after a few random edits to its first `header_bytes`, most of which leave it parseable.
inline std::string Damaged(std::string file, size_t header_bytes, uint32_t seed) {
  static constexpr std::array kWords = {
      "0",    "-1", "1e99", "2147483648", "9223372036854775807", "18446744073709551615", "0.5",
      "null", "[]", "()",   "\"\"",       "1,1,1,1,1,1,1,1,1,1", "4294967296,4294967296"};
  std::mt19937 random(seed);
  for (uint32_t edit = 0; edit <= seed % 3 && !file.empty(); ++edit) {
    const size_t at = random() % std::min(header_bytes, file.size());
    const uint32_t kind = random() % 8;
    const std::string word = kWords[random() % kWords.size()];
    if (kind == 0) {
      file.resize(random() % 2 == 0 ? at : random() % file.size());
    } else if (kind == 1) {
      file.erase(at, 1 + random() % 8);
    } else if (kind < 4) {
      file[at] = static_cast<char>(random() % 2 == 0 ? random() : file[random() % (at + 1)]);
    } else if (const size_t number = file.find_first_of("0123456789", at); number < header_bytes) {
      file.replace(number, file.find_first_not_of("0123456789", number) - number, word);
    }
  }
  return file;
}

}  // namespace phi::test
