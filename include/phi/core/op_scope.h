#pragma once

#include "phi/core/op.h"

namespace phi {

// Opens a kernel, whichever way it was called. It checks what a shape function cannot see, by the
// op's schema: that each tensor has memory on the context's device, and that required outputs are
// given. While it lives, it marks an NVTX range; at GLOG_v=3 it logs the call.
class PHI_API OpScope {
 public:
  // `dtype` is the kernel's. The tensors are all of the schema's, in its order.
  OpScope(const Op& op, const DeviceContext& ctx, DataType dtype, ArrayView<OpInput> inputs,
          ArrayView<DenseTensor*> outputs);
  OpScope(const OpScope&) = delete;
  OpScope& operator=(const OpScope&) = delete;
  ~OpScope();

  // Call it after the shape function. It allocates the outputs that have a shape, and refuses one
  // that overlaps another tensor, unless it is exactly the input that it may alias.
  void AllocOutputs() const;

 private:
  // Every input, and the outputs that come before this one.
  template <typename Visit>
  void ForEachTensorBefore(size_t output, Visit visit) const;
  void CheckInputs(DataType dtype) const;
  void CheckOutputs() const;
  void CheckKeptMemory(size_t output) const;

  const OpSchema& schema_;
  const DeviceContext& ctx_;
  InlinedVector<OpInput> inputs_;
  InlinedVector<DenseTensor*> outputs_;
};

}  // namespace phi
