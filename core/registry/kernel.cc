#include "phi/core/kernel.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <ostream>

#include "core/registry/registry.h"

namespace phi {
namespace {

std::string TypeName(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), free);
  return name ? name.get() : type.name();
}

// As in "input 1 (ps)", or "input 1" for a kernel that has no schema.
template <typename Arguments>
std::string SlotName(const Kernel& kernel, const char* role, Arguments OpSchema::* arguments,
                     size_t slot) {
  const detail::Registry& registry = detail::Registry::Instance();
  const OpSchema* schema = registry.SchemaOf(registry.Find(kernel.name()));
  return schema ? Sprintf("%s %d (%s)", role, slot, (schema->*arguments)[slot].name)
                : Sprintf("%s %d", role, slot);
}

void CheckContext(const Kernel& kernel, const KernelContext& call) {
  const Place& place = call.GetDeviceContext<DeviceContext>().GetPlace();
  PADDLE_ENFORCE(is_cpu_place(place) == (kernel.key().backend() == Backend::CPU),
                 errors::InvalidArgument("%s: the kernel for %s was called with a context on %s",
                                         kernel.name(), kernel.key(), place));
}

bool FillsSlots(const KernelContext& call, const KernelArgsDef& args) {
  return call.InputSlots() == args.input_defs().size() &&
         call.AttrsSize() == args.attribute_defs().size() &&
         call.OutputSlots() == args.output_defs().size();
}

void CheckSlotCounts(const Kernel& kernel, const KernelContext& call) {
  const KernelArgsDef& args = kernel.args_def();
  PADDLE_ENFORCE(
      FillsSlots(call, args),
      errors::InvalidArgument(
          "%s takes %d inputs, %d attributes and %d outputs, but was given %d, %d and "
          "%d; an absent tensor is null, and still takes a slot",
          kernel.name(), args.input_defs().size(), args.attribute_defs().size(),
          args.output_defs().size(), call.InputSlots(), call.AttrsSize(), call.OutputSlots()));
}

template <typename NameOfSlot>
void CheckOneTensor(const Kernel& kernel, const TensorArgDef& def, KernelContext::Range range,
                    NameOfSlot name) {
  const int count = range.second - range.first;
  PADDLE_ENFORCE(def.is_list || count == 1,
                 errors::InvalidArgument("%s: %s takes one tensor, but was given a list of %d",
                                         kernel.name(), name(), count));
}

void CheckTensors(const Kernel& kernel, const KernelContext& call) {
  for (size_t slot = 0; slot < call.InputSlots(); ++slot) {
    const auto name = [&] { return SlotName(kernel, "input", &OpSchema::inputs, slot); };
    const auto [begin, end] = call.InputRangeAt(slot);
    CheckOneTensor(kernel, kernel.InputAt(slot), {begin, end}, name);
    if (kernel.InputAt(slot).is_optional && begin < end && !call.OptionalInputAt(begin)) continue;
    for (int i = begin; i < end; ++i) {
      PADDLE_ENFORCE_NOT_NULL(
          call.OptionalInputAt(i),
          errors::InvalidArgument("%s: %s is required, but is null", kernel.name(), name()));
    }
  }
  for (size_t slot = 0; slot < call.OutputSlots(); ++slot) {
    CheckOneTensor(kernel, kernel.OutputAt(slot), call.OutputRangeAt(slot),
                   [&] { return SlotName(kernel, "output", &OpSchema::outputs, slot); });
  }
}

void CheckAttributes(const Kernel& kernel, const KernelContext& call) {
  for (size_t slot = 0; slot < call.AttrsSize(); ++slot) {
    const AttributeType expected = kernel.args_def().attribute_defs()[slot].type_index;
    const AttributeType given = TypeOfAttribute(call.AttrAt(slot));
    PADDLE_ENFORCE(
        given == expected || (given == AttributeType::INT32 && expected == AttributeType::INT64),
        errors::InvalidArgument("%s: %s must be of type %s, but is of type %s", kernel.name(),
                                SlotName(kernel, "attribute", &OpSchema::attributes, slot),
                                expected, given));
  }
}

}  // namespace

void Kernel::operator()(KernelContext* call) const {
  CheckIsValid();
  PADDLE_ENFORCE_NOT_NULL(call, errors::InvalidArgument("%s: the KernelContext is null", name_));
  if (short_form_ && FillsSlots(*call, short_form_->args_)) return (*short_form_)(call);
  CheckContext(*this, *call);
  CheckSlotCounts(*this, *call);
  CheckTensors(*this, *call);
  CheckAttributes(*this, *call);
  functions_.boxed(*call);
}

void Kernel::CheckIsValid() const {
  PADDLE_ENFORCE(IsValid(), errors::PreconditionNotMet(
                                "this Kernel is invalid, since its lookup found nothing; "
                                "SelectKernelOrThrowError says why"));
}

decltype(Kernel::Functions::direct) Kernel::DirectFunction(const std::type_info& requested) const {
  CheckIsValid();
  if (short_form_ && requested == *short_form_->functions_.direct_type)
    return short_form_->functions_.direct;
  PADDLE_ENFORCE(
      requested == *functions_.direct_type,
      errors::InvalidArgument("%s: GetVariadicKernelFn was asked for %s, but the kernel "
                              "is %s",
                              name_, TypeName(requested), TypeName(*functions_.direct_type)));
  return functions_.direct;
}

std::ostream& operator<<(std::ostream& out, const Kernel& kernel) {
  return kernel.IsValid() ? out << kernel.name() << ' ' << kernel.key() : out << "(no kernel)";
}

}  // namespace phi
