// One line opens a kernel that has a schema:
//
//   template <typename T, typename Context>
//   void ClipKernel(const Context& ctx, const DenseTensor& x, float low, DenseTensor* out) {
//     PHI_OPEN_KERNEL(clip, T, ClipInferMeta, ctx, x, low, out);
//     ...
//   }
//
// After it the arguments have been checked, and the outputs have their shapes and memory.
#pragma once

#include "phi/core/meta_tensor.h"
#include "phi/core/op.h"

// The op's name, the kernel's dtype, its shape function, and then all of the kernel's parameters.
#define PHI_OPEN_KERNEL(name, T, infer_meta, ...)            \
  static const ::phi::Op phi_open_op = ::phi::FindOp(#name); \
  const ::phi::OpScope phi_open_scope(phi_open_op, ::phi::kDataTypeOf<T>, infer_meta, __VA_ARGS__)

namespace phi {
namespace detail {

// The tensors among a kernel's arguments.
class KernelTensors {
 public:
  using List = std::vector<const DenseTensor*>;

  template <typename... Arguments>
  explicit KernelTensors(const Arguments&... arguments) {
    (Add(arguments), ...);
  }

  InlinedVector<OpInput> inputs;
  InlinedVector<DenseTensor*> outputs;

 private:
  void Add(const DenseTensor& input) { inputs.push_back(input); }
  void Add(const optional<DenseTensor>& input) { inputs.push_back(input); }
  void Add(const List& list) { inputs.push_back(list); }
  void Add(const optional<List>& list) { inputs.push_back(list ? OpInput(*list) : OpInput()); }
  void Add(DenseTensor* output) { outputs.push_back(output); }
  template <typename Attribute>
  void Add(const Attribute& /*attribute*/) {}
};

// A kernel's argument, as its shape function takes it.
template <typename Argument>
const Argument& ForShapeFunction(const Argument& argument) {
  return argument;  // NOLINT(bugprone-return-const-ref-from-parameter): it outlives the call
}
inline MetaOutput ForShapeFunction(DenseTensor* output) { return MetaOutput(output); }
inline MetaInputs ForShapeFunction(const KernelTensors::List& list) { return MetaInputs(list); }
inline MetaInputs ForShapeFunction(const optional<KernelTensors::List>& list) {
  return MetaInputs(list ? *list : KernelTensors::List());
}

}  // namespace detail

// Opens a kernel, whichever way it was called. It checks what a shape function cannot see, by the
// op's schema: that each tensor has memory on the context's device, and that required outputs are
// given. While it lives, it marks an NVTX range; at GLOG_v=3 it logs the call.
class PHI_API OpScope {
 public:
  // What PHI_OPEN_KERNEL calls. It also runs the shape function and AllocOutputs.
  template <typename InferMeta, typename... Arguments>
  OpScope(const Op& op, DataType dtype, const InferMeta& infer_meta, const DeviceContext& ctx,
          const Arguments&... arguments)
      : OpScope(op, ctx, dtype, detail::KernelTensors(arguments...)) {
    infer_meta(detail::ForShapeFunction(arguments)...);
    AllocOutputs();
  }

  // For a kernel that takes those steps itself. `dtype` is the kernel's. The tensors are all of the
  // schema's, in its order.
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

  OpScope(const Op& op, const DeviceContext& ctx, DataType dtype,
          const detail::KernelTensors& tensors)
      : OpScope(op, ctx, dtype, tensors.inputs, tensors.outputs) {}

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
