#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "phi/core/kernel.h"

namespace phi {

struct TensorSchema {
  std::string name;
  std::string doc;
  bool is_optional = false;
  bool is_list = false;
  bool may_be_on_host = false;
  // For an output: the inputs whose memory it may share, and whether it is meant to be the first.
  std::vector<std::string> may_alias{};
  bool is_in_place = false;
  // Without either of these, it has the kernel's dtype. UNDEFINED is one that varies by the call.
  std::optional<DataType> dtype{};
  bool has_wide_dtype = false;  // float32, or float64 in a kernel for that
  // If it is not UNDEFINED, the input may be one number: a tensor with no axes, which may be on the
  // host. A binding turns a plain number into this dtype.
  DataType number_dtype = DataType::UNDEFINED;

  bool MayAlias(const TensorSchema& input) const {
    return std::find(may_alias.begin(), may_alias.end(), input.name) != may_alias.end();
  }
};

struct AttributeSchema {
  std::string name;
  std::string doc;
  AttributeType type;
  std::optional<Attribute> default_value;
};

// What is true of an op on every backend. PD_REGISTER_OP builds one.
struct OpSchema {
  std::string name;
  std::string family;  // the folder of kernels/ that has it, or empty for a plug-in's
  std::vector<std::string> aliases;
  std::string doc;
  std::vector<TensorSchema> inputs;
  std::vector<AttributeSchema> attributes;
  std::vector<TensorSchema> outputs;

  // The kernel's dtype is that of this input or, if that is -1, the value of this attribute.
  int dtype_input = 0;
  int dtype_attribute = -1;

  // Checks the arguments, and sets the outputs' shapes and dtypes.
  void (*infer_meta)(const KernelContext& call) = nullptr;
  // An upper bound on the scratch that the call takes. Null for an op that takes none.
  size_t (*workspace_bytes)(const KernelContext& call) = nullptr;
};

}  // namespace phi
