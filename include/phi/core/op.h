#pragma once

#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "phi/common/optional.h"
#include "phi/common/small_containers.h"
#include "phi/core/op_schema.h"

namespace phi {
namespace detail {
struct RegistryEntry;
}

// One input of a call: a tensor, a list of tensors, or nothing. It refers to them without copying.
class OpInput {
 public:
  OpInput() = default;
  OpInput(const DenseTensor* tensor) : one_(tensor) {}
  OpInput(const DenseTensor& tensor) : one_(&tensor) {}
  OpInput(const optional<DenseTensor>& tensor) : one_(tensor.get_ptr()) {}
  OpInput(std::nullopt_t /*none*/) {}
  OpInput(ArrayView<const DenseTensor*> tensors) : many_(tensors) {}
  OpInput(const std::vector<const DenseTensor*>& tensors) : many_(tensors) {}

  const DenseTensor* const* begin() const { return one_ ? &one_ : many_.data(); }
  const DenseTensor* const* end() const { return begin() + size(); }
  size_t size() const { return one_ ? 1 : many_.size(); }

 private:
  const DenseTensor* one_ = nullptr;
  ArrayView<const DenseTensor*> many_;
};

// One attribute of a call: a value, which goes by position, or {name, value}.
struct OpAttribute {
  template <typename T, typename = std::enable_if_t<std::is_constructible_v<Attribute, T>>>
  OpAttribute(T value) : value(std::move(value)) {}
  OpAttribute(const char* name, Attribute value) : name(name), value(std::move(value)) {}

  const char* name = nullptr;
  Attribute value;
};

// A handle to an op: cheap to copy, valid for good, and usable from any thread.
//
//   op(ctx, {x, ps}, {{"mode", "non-truncated"}}, {&out, &ids});
//
// Optional inputs and outputs at the end may be left off, and so may attributes with defaults.
class PHI_API Op {
 public:
  const OpSchema& schema() const { return *schema_; }
  std::vector<KernelKey> keys() const;

  // Runs the kernel for the context's backend and the arguments' dtype.
  void operator()(const DeviceContext& ctx, ArrayView<OpInput> inputs,
                  ArrayView<OpAttribute> attributes, ArrayView<DenseTensor*> outputs) const;

  // The outputs' shapes and dtypes; one that the call would not produce is not valid(). For this
  // and WorkspaceBytes, the inputs need no memory.
  std::vector<DenseTensorMeta> InferMeta(ArrayView<OpInput> inputs,
                                         ArrayView<OpAttribute> attributes = {}) const;
  size_t WorkspaceBytes(const DeviceContext& ctx, ArrayView<OpInput> inputs,
                        ArrayView<OpAttribute> attributes = {}) const;

 private:
  friend PHI_API Op FindOp(const std::string& name);

  Op(const detail::RegistryEntry* entry, const OpSchema* schema) : entry_(entry), schema_(schema) {}

  const detail::RegistryEntry* entry_;
  const OpSchema* schema_;
};

// By name or alias. Throws NotFound, listing the ops that exist.
PHI_API Op FindOp(const std::string& name);
// The names of all ops that have a schema, in order.
PHI_API std::vector<std::string> ListOps();

}  // namespace phi
