// Calls an ordinary function, a kernel or a shape function, with the contents of a KernelContext,
// and describes its parameters.
//
// Internal header: its names are not part of the API.
#pragma once

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>
#include <vector>

#include "phi/common/optional.h"
#include "phi/core/kernel.h"
#include "phi/core/meta_tensor.h"

namespace phi::detail {

enum class Role : uint8_t { kInput, kAttribute, kOutput };

template <Role kItsRole, bool kOptional, bool kList>
struct ParameterKind {
  static constexpr Role kRole = kItsRole;
  static constexpr bool kIsOptional = kOptional;
  static constexpr bool kIsList = kList;
};

using InputList = std::vector<const DenseTensor*>;

inline InputList InputsIn(const KernelContext& call, size_t slot) {
  InputList inputs;
  const auto [begin, end] = call.InputRangeAt(slot);
  for (int i = begin; i < end; ++i) inputs.push_back(call.OptionalInputAt(i));
  return inputs;
}

// Any parameter that is not a tensor is an attribute.
template <typename Declared>
struct Parameter : ParameterKind<Role::kAttribute, false, false> {
  using Value = std::decay_t<Declared>;
  static_assert(AttributeTypeOf<Value>() != AttributeType::UNDEFINED,
                "A parameter must be an input (const DenseTensor&, or an optional or list of "
                "them), one of the types in phi::Attribute, or an output (DenseTensor*)");
  static const Value& Read(const KernelContext& call, size_t slot) {
    return call.AttrAt<Value>(slot);
  }
};

// It takes an int too, as a C++ call would.
template <>
struct Parameter<int64_t> : ParameterKind<Role::kAttribute, false, false> {
  using Value = int64_t;
  static int64_t Read(const KernelContext& call, size_t slot) {
    const int* narrow = std::get_if<int>(&call.AttrAt(slot));
    return narrow ? *narrow : call.AttrAt<int64_t>(slot);
  }
};

template <>
struct Parameter<const int64_t&> : Parameter<int64_t> {};

template <>
struct Parameter<const DenseTensor&> : ParameterKind<Role::kInput, false, false> {
  static const DenseTensor& Read(const KernelContext& call, size_t slot) {
    return call.InputAt(call.InputRangeAt(slot).first);
  }
};

template <>
struct Parameter<const optional<DenseTensor>&> : ParameterKind<Role::kInput, true, false> {
  static optional<DenseTensor> Read(const KernelContext& call, size_t slot) {
    const DenseTensor* input = call.OptionalInputAt(call.InputRangeAt(slot).first);
    return input ? optional<DenseTensor>(*input) : optional<DenseTensor>();
  }
};

template <>
struct Parameter<const InputList&> : ParameterKind<Role::kInput, false, true> {
  static InputList Read(const KernelContext& call, size_t slot) { return InputsIn(call, slot); }
};

template <>
struct Parameter<const optional<InputList>&> : ParameterKind<Role::kInput, true, true> {
  static optional<InputList> Read(const KernelContext& call, size_t slot) {
    InputList inputs = InputsIn(call, slot);
    if (inputs.empty() || inputs.front() == nullptr) return none;
    return inputs;
  }
};

template <>
struct Parameter<DenseTensor*> : ParameterKind<Role::kOutput, true, false> {
  static DenseTensor* Read(const KernelContext& call, size_t slot) {
    return call.MutableOutputAt(call.OutputRangeAt(slot).first);
  }
};

template <>
struct Parameter<std::vector<DenseTensor*>> : ParameterKind<Role::kOutput, true, true> {
  static std::vector<DenseTensor*> Read(const KernelContext& call, size_t slot) {
    std::vector<DenseTensor*> outputs;
    const auto [begin, end] = call.OutputRangeAt(slot);
    for (int i = begin; i < end; ++i) outputs.push_back(call.MutableOutputAt(i));
    if (std::count(outputs.begin(), outputs.end(), nullptr) == end - begin) outputs.clear();
    return outputs;
  }
};

template <>
struct Parameter<const MetaTensor&> : ParameterKind<Role::kInput, true, false> {
  static MetaTensor Read(const KernelContext& call, size_t slot) {
    return call.OptionalInputAt(call.InputRangeAt(slot).first);
  }
};

template <>
struct Parameter<const std::vector<const MetaTensor*>&> : ParameterKind<Role::kInput, true, true> {
  static MetaInputs Read(const KernelContext& call, size_t slot) {
    return MetaInputs(InputsIn(call, slot));
  }
};

template <>
struct Parameter<MetaTensor*> : ParameterKind<Role::kOutput, true, false> {
  static MetaOutput Read(const KernelContext& call, size_t slot) {
    return MetaOutput(Parameter<DenseTensor*>::Read(call, slot));
  }
};

template <typename... Declared>
class Signature {
 public:
  static constexpr bool IsInOrder() {
    for (size_t i = 1; i < sizeof...(Declared); ++i) {
      if (kRoles[i] < kRoles[i - 1]) return false;
    }
    return true;
  }

  // Calls function(leading..., the arguments in `call`).
  template <typename Function, typename... Leading>
  static void Call(Function function, const KernelContext& call, const Leading&... leading) {
    CallWith(std::index_sequence_for<Declared...>(), function, call, leading...);
  }

  // Every tensor starts out with the key's backend, layout and dtype.
  static KernelArgsDef Describe([[maybe_unused]] const KernelKey& key) {
    KernelArgsDef args;
    (Append<Declared>(key, &args), ...);
    return args;
  }

 private:
  static constexpr std::array<Role, sizeof...(Declared)> kRoles = {Parameter<Declared>::kRole...};

  // Inputs, attributes and outputs are each numbered from 0.
  static constexpr size_t SlotOf(size_t position) {
    size_t slot = 0;
    for (size_t i = 0; i < position; ++i) slot += kRoles[i] == kRoles[position] ? 1 : 0;
    return slot;
  }

  template <size_t... kPositions, typename Function, typename... Leading>
  static void CallWith(std::index_sequence<kPositions...> /*positions*/, Function function,
                       [[maybe_unused]] const KernelContext& call, const Leading&... leading) {
    function(leading..., Parameter<Declared>::Read(call, SlotOf(kPositions))...);
  }

  template <typename T>
  static void Append([[maybe_unused]] const KernelKey& key, KernelArgsDef* args) {
    using Kind = Parameter<T>;
    if constexpr (Kind::kRole == Role::kAttribute) {
      args->attribute_defs().push_back({AttributeTypeOf<typename Kind::Value>()});
    } else {
      const bool is_any_layout = key.layout() == DataLayout::ALL_LAYOUT;
      (Kind::kRole == Role::kInput ? args->input_defs() : args->output_defs())
          .push_back({key.backend(), is_any_layout ? DataLayout::NCHW : key.layout(), key.dtype(),
                      typeid(T), Kind::kIsOptional, Kind::kIsList});
    }
  }
};

}  // namespace phi::detail
