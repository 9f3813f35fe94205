#pragma once

#include <cstdint>
#include <istream>
#include <map>
#include <string>
#include <vector>

#include "phi/phi.h"

namespace bert {

// The tensors of a .safetensors file, read as they are asked for. Errors name the cause.
class Safetensors {
 public:
  explicit Safetensors(std::istream& file);

  bool Has(const std::string& name) const { return entries_.count(name) > 0; }
  // A host tensor, in the float dtype that it was saved in.
  phi::DenseTensor Read(const std::string& name) const;

 private:
  struct Entry {
    std::string dtype;
    std::vector<int64_t> shape;
    uint64_t begin;  // in the file
    uint64_t bytes;
  };

  std::istream& file_;
  std::map<std::string, Entry> entries_;
};

}  // namespace bert
