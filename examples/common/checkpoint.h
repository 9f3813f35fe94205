#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "phi/phi.h"
#include "safetensors.h"

namespace example {

struct SavedTensor {
  std::string name;
  phi::DDim dims;  // as config.json implies
  Dtypes dtypes = FloatDtypes();
  std::optional<Cut> cut{};  // if only that is wanted

  phi::DDim WantedDims() const {
    phi::DDim wanted = dims;
    if (cut) wanted[cut->axis] = cut->size;
    return wanted;
  }
};

// Their dims, one after another along the first axis.
phi::DDim StackedDims(const std::vector<SavedTensor>& parts);

// A Hugging Face folder's weights: model.safetensors, or the shards that its index lists. Errors
// name the file.
class Checkpoint {
 public:
  Checkpoint(const phi::DeviceContext& ctx, const std::filesystem::path& folder,
             phi::DataType dtype);

  const std::filesystem::path& path() const { return path_; }
  bool Has(const std::string& name) const;
  // A host tensor, as it was saved. It may also have one of the `other_dims`.
  phi::DenseTensor Read(const SavedTensor& wanted, const std::vector<phi::DDim>& other_dims = {});
  // The tensors one after another along their first axis, on the device and in the dtype.
  phi::DenseTensor Stack(const std::vector<SavedTensor>& parts);
  // Throws if it has `name`, a tensor of the layer after the last.
  void RequireNoMoreLayers(const std::string& name, int64_t layers) const;

 private:
  const phi::Op cast_ = phi::FindOp("cast");
  const phi::DeviceContext& ctx_;
  phi::DataType dtype_;
  std::filesystem::path path_;  // of the one file, or the index
  std::map<std::filesystem::path, Safetensors> shards_;
};

}  // namespace example
