#pragma once

#include <cstdint>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "phi/phi.h"

namespace example {

// The tensors of a .safetensors file, read as they are asked for. Errors name the cause.
class Safetensors {
 public:
  explicit Safetensors(std::ifstream file);

  bool Has(const std::string& name) const { return entries_.count(name) > 0; }
  // A host tensor, in the float dtype that it was saved in.
  phi::DenseTensor Read(const std::string& name);

 private:
  struct Entry {
    std::string dtype;
    std::vector<int64_t> shape;
    uint64_t begin;  // in the file
    uint64_t bytes;
  };

  std::ifstream file_;
  std::map<std::string, Entry> entries_;
};

}  // namespace example
