// Where a model's tensors come from: its files, or seeded noise.
#pragma once

#include <string>
#include <vector>

#include "checkpoint.h"
#include "linear.h"
#include "rounding.h"

namespace llm {

struct Storage {
  phi::DataType dtype;
  phi::DataType cache_dtype;
  Rounding rounding;  // of the layers that are saved in 16 bits
};

struct Part {
  std::string name;  // of a layer
  Share outputs;
};

// A tensor that is wanted only for a share of one axis.
example::SavedTensor ShareOf(const std::string& name, const phi::DDim& dims, int axis,
                             const Share& share);

class Weights {
 public:
  // Without a checkpoint, they are noise.
  Weights(const phi::DeviceContext& ctx, example::Checkpoint* saved, const Scheme& scheme,
          Storage storage)
      : ctx_(ctx), saved_(saved), scheme_(scheme), storage_(storage) {}

  phi::DataType cache_dtype() const { return storage_.cache_dtype; }
  bool Has(const std::string& name) const { return saved_ != nullptr && saved_->Has(name); }
  // The tensors one after another along their first axis.
  phi::DenseTensor Stack(const std::vector<example::SavedTensor>& parts);
  // For an e4m3 cache: one float32, from the first of the names that is saved.
  phi::optional<phi::DenseTensor> CacheScale(const std::vector<std::string>& names);

  // Several layers that read the same input become one. It stays as it is saved. Where the
  // inputs are shared, only the first rank has the bias.
  Linear JoinAsSaved(const std::vector<Part>& parts, const Share& inputs, bool has_bias = false);
  // The same, and then rounded.
  Linear Join(const std::vector<Part>& parts, const Share& inputs, bool has_bias = false);
  // Experts, from each one's parts in turn, or from one tensor [experts, outputs, inputs].
  Linear JoinExperts(const std::vector<Part>& parts, int64_t inputs, int64_t experts);
  Linear FusedExperts(const example::SavedTensor& all);

 private:
  Linear Round(const Linear& linear) const;

  const phi::DeviceContext& ctx_;
  example::Checkpoint* saved_;
  Scheme scheme_;
  Storage storage_;
  int seed_ = 0;
};

}  // namespace llm
