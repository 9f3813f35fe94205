#pragma once

#include <cstdint>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "phi/phi.h"

namespace example {

// By the format's names.
using Dtypes = std::vector<std::string>;
inline Dtypes FloatDtypes() { return {"F32", "F16", "BF16", "F64"}; }

// The tensors of a .safetensors file, read as they are asked for. Errors name the cause.
class Safetensors {
 public:
  explicit Safetensors(std::ifstream file);

  bool Has(const std::string& name) const { return entries_.count(name) > 0; }
  // A host tensor, in the dtype that it was saved in. Besides the floats, `dtypes` may allow I32
  // and F8_E4M3.
  phi::DenseTensor Read(const std::string& name, const Dtypes& dtypes = FloatDtypes());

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
