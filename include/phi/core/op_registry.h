// At global scope, with the arguments in the kernel's order:
//
//   PD_REGISTER_OP(times)
//       .Doc("Multiplies x by a number.")
//       .Input("x", "Any shape.")
//       .Attr("factor", 1.0F, "The number.")
//       .Output("out", "Shaped like x.").MayAlias("x")
//       .InferMeta<TimesInferMeta>();
//
// Internal names: PHI_FAMILY.
#pragma once

#include <string>

#include "phi/core/call_adapter.h"
#include "phi/core/op_schema.h"

namespace phi {

// Mistakes do not throw; they end up in KernelFactory::RegistrationErrors().
class PHI_API OpSchemaBuilder {
 public:
  explicit OpSchemaBuilder(const char* name, const char* family = "") {
    schema_.name = name;
    schema_.family = family;
  }

  OpSchemaBuilder& Doc(const char* text);
  OpSchemaBuilder& Alias(const char* name);

  OpSchemaBuilder& Input(const char* name, const char* doc);
  OpSchemaBuilder& Output(const char* name, const char* doc);
  // These qualify the input or output before them.
  OpSchemaBuilder& Optional();
  OpSchemaBuilder& List();
  OpSchemaBuilder& MayBeOnHost();
  // The input may be a tensor with no axes, even on the host, and in Python a plain number. That
  // arrives as FLOAT32 or as INT64, whichever is given here.
  OpSchemaBuilder& OrNumber(DataType dtype);
  OpSchemaBuilder& MayAlias(const char* input);
  // Like MayAlias, and where an output can be left out, as in Python, it is then that input.
  OpSchemaBuilder& InPlaceOf(const char* input);
  // A tensor has the kernel's dtype, unless one of these follows it. They set TensorArgDef::dtype
  // in each kernel, which informs callers; the shape function does the checking.
  OpSchemaBuilder& Dtype(DataType dtype);
  OpSchemaBuilder& DtypeVaries() { return Dtype(DataType::UNDEFINED); }
  // float32, or float64 in a kernel for that.
  OpSchemaBuilder& WideDtype();

  OpSchemaBuilder& Attr(const char* name, Attribute default_value, const char* doc);
  template <typename T>
  OpSchemaBuilder& RequiredAttr(const char* name, const char* doc) {
    schema_.attributes.push_back({name, doc, AttributeTypeOf<T>(), std::nullopt});
    return *this;
  }

  // Adds arguments that several ops have in common.
  OpSchemaBuilder& With(OpSchemaBuilder& (*add)(OpSchemaBuilder& op)) { return add(*this); }

  // The input, or DataType attribute, that picks the kernel. The first input if not given.
  OpSchemaBuilder& DtypeFrom(const char* name);

  // The shape function takes the kernel's parameters without the context, with MetaTensor in
  // place of DenseTensor.
  template <auto kFunction>
  OpSchemaBuilder& InferMeta() {
    using Parameters = decltype(SignatureOf(kFunction));
    schema_.infer_meta = [](const KernelContext& call) { Parameters::Call(kFunction, call); };
    shape_function_args_ = Parameters::Describe({});
    return *this;
  }

  OpSchemaBuilder& Workspace(size_t (*bytes)(const KernelContext& call));

  // Registers the schema, and says whether it was accepted.
  operator bool() noexcept;

 private:
  template <typename... Declared>
  static detail::Signature<Declared...> SignatureOf(void (*)(Declared...));

  TensorSchema& LastTensor();
  void Complete();

  OpSchema schema_;
  KernelArgsDef shape_function_args_;
  std::string dtype_source_;
  TensorSchema stray_qualifiers_;
};

}  // namespace phi

// The build defines it for each of the library's own families.
#ifndef PHI_FAMILY
#define PHI_FAMILY ""
#endif

#define PD_REGISTER_OP(name)                                         \
  [[maybe_unused]] static const bool phi_op_##name##_is_registered = \
      ::phi::OpSchemaBuilder(#name, PHI_FAMILY)
