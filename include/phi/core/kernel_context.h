#pragma once

#include <utility>
#include <vector>

#include "phi/common/enforce.h"
#include "phi/common/small_containers.h"
#include "phi/core/attribute.h"
#include "phi/core/device_context.h"

namespace phi {

template <typename T>
using small_vector = std::vector<T>;

// The arguments of one kernel call. It owns no tensor and no context. Each Emplace call fills one
// slot, which is one parameter of the kernel; null stands for an absent tensor.
class PHI_API KernelContext {
 public:
  using Range = std::pair<int, int>;

  KernelContext() = default;
  explicit KernelContext(const DeviceContext* ctx) : ctx_(ctx) {}

  void SetDeviceContext(const DeviceContext* ctx) { ctx_ = ctx; }
  template <typename Context>
  const Context& GetDeviceContext() const {
    PADDLE_ENFORCE_NOT_NULL(ctx_, errors::InvalidArgument("the call has no device context"));
    return DowncastContext<Context>(*ctx_);
  }

  void EmplaceBackInput(const TensorBase* input) { inputs_.Append(&input, &input + 1); }
  void EmplaceBackInputs(const small_vector<const TensorBase*>& inputs) {
    inputs_.Append(inputs.begin(), inputs.end());
  }
  void EmplaceBackOutput(TensorBase* output) { outputs_.Append(&output, &output + 1); }
  void EmplaceBackOutputs(const small_vector<TensorBase*>& outputs) {
    outputs_.Append(outputs.begin(), outputs.end());
  }
  // The same in two steps: tensors one by one, and then each slot's range, in order.
  void EmplaceBackInputWithoutSetRange(const TensorBase* input) {
    inputs_.tensors.push_back(input);
  }
  void EmplaceBackOutputWithoutSetRange(TensorBase* output) { outputs_.tensors.push_back(output); }
  void AssignInputRange(const Range& range, size_t slot) { inputs_.Assign(range, slot); }
  void AssignOutputRange(const Range& range, size_t slot) { outputs_.Assign(range, slot); }

  void EmplaceBackAttr(Attribute attribute) {
    attributes_.push_back({nullptr, owned_attributes_.size()});
    owned_attributes_.push_back(std::move(attribute));
  }
  // The same without a copy; `attribute` must outlive the call.
  void BorrowAttr(const Attribute& attribute) { attributes_.push_back({&attribute, 0}); }

  // Tensors are numbered across all slots; a slot's range holds the numbers of its own.
  size_t InputsSize() const { return inputs_.tensors.size(); }
  size_t OutputsSize() const { return outputs_.tensors.size(); }
  size_t AttrsSize() const { return attributes_.size(); }
  size_t InputSlots() const { return inputs_.ranges.size(); }
  size_t OutputSlots() const { return outputs_.ranges.size(); }
  const Range& InputRangeAt(size_t slot) const { return At(inputs_.ranges, slot, "input slot"); }
  const Range& OutputRangeAt(size_t slot) const { return At(outputs_.ranges, slot, "output slot"); }

  const DenseTensor* OptionalInputAt(size_t i) const { return At(inputs_.tensors, i, "input"); }
  template <typename Tensor = DenseTensor>
  const Tensor& InputAt(size_t i) const {
    const Tensor* input = OptionalInputAt(i);
    PADDLE_ENFORCE_NOT_NULL(input, errors::InvalidArgument("input %d is null", i));
    return *input;
  }
  template <typename Tensor = DenseTensor>
  Tensor* MutableOutputAt(size_t i) const {
    return At(outputs_.tensors, i, "output");
  }

  const Attribute& AttrAt(size_t i) const {
    const AttributeSlot& slot = At(attributes_, i, "attribute");
    return slot.borrowed ? *slot.borrowed : owned_attributes_[slot.owned];
  }
  template <typename T>
  const T& AttrAt(size_t i) const {
    const T* value = std::get_if<T>(&AttrAt(i));
    PADDLE_ENFORCE_NOT_NULL(
        value, errors::InvalidArgument("attribute %d must be of type %s, but is of type %s", i,
                                       AttributeTypeOf<T>(), TypeOfAttribute(AttrAt(i))));
    return *value;
  }

 private:
  struct AttributeSlot {
    const Attribute* borrowed;
    size_t owned;
  };

  template <typename Tensor>
  struct Slots {
    template <typename Iterator>
    void Append(Iterator first, Iterator last) {
      const auto begin = static_cast<int>(tensors.size());
      for (; first != last; ++first) tensors.push_back(*first);
      ranges.push_back({begin, static_cast<int>(tensors.size())});
    }

    void Assign(const Range& range, size_t slot) {
      PADDLE_ENFORCE(slot == ranges.size() && 0 <= range.first && range.first <= range.second,
                     errors::InvalidArgument(
                         "the next slot to get a range is %d, but slot %d was given [%d, %d)",
                         ranges.size(), slot, range.first, range.second));
      ranges.push_back(range);
    }

    InlinedVector<Tensor*> tensors;
    InlinedVector<Range> ranges;
  };

  [[noreturn, gnu::cold, gnu::noinline]] static void ThrowNoSuch(const char* kind, size_t i,
                                                                 size_t count) {
    PADDLE_THROW(errors::OutOfRange("the call has no %s %d, only %d", kind, i, count));
  }

  template <typename Items>
  static const typename Items::value_type& At(const Items& items, size_t i, const char* kind) {
    if (PHI_UNLIKELY(i >= items.size())) ThrowNoSuch(kind, i, items.size());
    return items[i];
  }

  const DeviceContext* ctx_ = nullptr;
  Slots<const DenseTensor> inputs_;
  Slots<DenseTensor> outputs_;
  InlinedVector<AttributeSlot> attributes_;
  std::vector<Attribute> owned_attributes_;
};

}  // namespace phi
