#pragma once

#include <cstdint>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "phi/phi.h"

namespace example {

// By the format's names.
using Dtypes = std::vector<std::string>;
inline Dtypes FloatDtypes() { return {"F32", "F16", "BF16", "F64"}; }

// A run of indices along one of a tensor's axes.
struct Cut {
  int axis;
  int64_t begin;
  int64_t size;
};

// The tensors of a .safetensors file, read as they are asked for. Errors name the cause.
class Safetensors {
 public:
  explicit Safetensors(std::ifstream file);

  bool Has(const std::string& name) const { return entries_.count(name) > 0; }
  // As it was saved. Besides the floats, `dtypes` may allow I32 and F8_E4M3.
  phi::DenseTensorMeta Describe(const std::string& name, const Dtypes& dtypes) const;
  // A host tensor. Of a cut, which must lie inside it, only those bytes are read.
  phi::DenseTensor Read(const std::string& name, const Dtypes& dtypes = FloatDtypes(),
                        const std::optional<Cut>& cut = {});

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
