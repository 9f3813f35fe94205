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
  // that overlaps another tensor, unless it is exactly the input that it may alias. A refusal
  // gives the outputs back the shapes and dtypes that they came with.
  void AllocOutputs() const;

 private:
  struct Argument {
    const TensorSchema* schema;
    const DenseTensor* tensor;
  };

  void Add(const TensorSchema& argument, const DenseTensor* tensor);
  std::string DescribeInputs() const;
  void CheckOverlaps() const;

  const OpSchema& schema_;
  const DeviceContext& ctx_;
  InlinedVector<Argument> tensors_;  // those that are present: the inputs, and then the outputs
  size_t first_output_ = SIZE_MAX;
  InlinedVector<DenseTensorMeta, 4> given_metas_;  // of the outputs
};

}  // namespace phi
