#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <typeindex>
#include <utility>
#include <vector>

#include "phi/core/kernel_context.h"
#include "phi/core/kernel_key.h"

namespace phi {

// One tensor parameter. Its backend, layout and dtype inform callers, and are not enforced.
struct PHI_API TensorArgDef {
  TensorArgDef& SetBackend(Backend value) { return backend = value, *this; }
  TensorArgDef& SetDataLayout(DataLayout value) { return layout = value, *this; }
  TensorArgDef& SetDataType(DataType value) { return dtype = value, *this; }

  Backend backend;
  DataLayout layout;
  DataType dtype;
  std::type_index type_index;
  bool is_optional;
  bool is_list;
};

struct AttributeArgDef {
  AttributeType type_index;
};

class PHI_API KernelArgsDef {
 public:
  const std::vector<TensorArgDef>& input_defs() const { return inputs_; }
  const std::vector<AttributeArgDef>& attribute_defs() const { return attributes_; }
  const std::vector<TensorArgDef>& output_defs() const { return outputs_; }
  std::vector<TensorArgDef>& input_defs() { return inputs_; }
  std::vector<AttributeArgDef>& attribute_defs() { return attributes_; }
  std::vector<TensorArgDef>& output_defs() { return outputs_; }

 private:
  std::vector<TensorArgDef> inputs_;
  std::vector<AttributeArgDef> attributes_;
  std::vector<TensorArgDef> outputs_;
};

class Op;

// A registered function, with the two ways of calling it.
class PHI_API Kernel {
 public:
  struct Functions {
    void (*boxed)(const KernelContext&) = nullptr;
    void (*direct)() = nullptr;
    const std::type_info* direct_type = nullptr;
  };

  // An invalid kernel, which is what a failed lookup gives.
  Kernel() = default;
  Kernel(std::string name, const KernelKey& key, const Functions& functions, KernelArgsDef args)
      : name_(std::move(name)), key_(key), functions_(functions), args_(std::move(args)) {}

  bool IsValid() const { return functions_.boxed != nullptr; }
  const std::string& name() const { return name_; }
  const KernelKey& key() const { return key_; }

  // Checks the context, the slots and the attribute types against the signature, and then runs.
  void operator()(KernelContext* call) const;

  // Function is void (*)(const DeviceContext&, the kernel's other parameters exactly as declared).
  template <typename Function>
  Function GetVariadicKernelFn() const {
    return reinterpret_cast<Function>(DirectFunction(typeid(Function)));
  }

  // The same op without its last inputs or attributes, such as Paddle's form of one that has more
  // here. Both ways of calling take either form.
  void SetShortForm(Kernel form) { short_form_ = std::make_shared<const Kernel>(std::move(form)); }

  const KernelArgsDef& args_def() const { return args_; }
  const TensorArgDef& InputAt(size_t i) const { return args_.input_defs().at(i); }
  const TensorArgDef& OutputAt(size_t i) const { return args_.output_defs().at(i); }
  TensorArgDef& InputAt(size_t i) { return args_.input_defs().at(i); }
  TensorArgDef& OutputAt(size_t i) { return args_.output_defs().at(i); }

 private:
  friend class Op;

  void CheckIsValid() const;
  decltype(Functions::direct) DirectFunction(const std::type_info& requested) const;

  std::string name_;
  KernelKey key_;
  Functions functions_;
  KernelArgsDef args_;
  std::shared_ptr<const Kernel> short_form_;
};

PHI_API std::ostream& operator<<(std::ostream& out, const Kernel& kernel);

}  // namespace phi
