// A call of flash_attn or flash_attn_unpadded, as a Problem and the scratch that it takes. Tensors
// need no memory until Run, so the ops' workspace functions use this too.
#pragma once

#include <algorithm>

#include "kernels/attention/as_paged.h"
#include "kernels/attention/bool_mask.h"
#include "phi/funcs/for_range.h"

namespace phi::attention {

// Counted from the last axis, and 0 for one that is missing or has a single element.
inline int64_t StrideFromEnd(const DenseTensor& tensor, int back) {
  const int axis = tensor.dims().size() - back;
  return axis < 0 || tensor.dims()[axis] == 1 ? 0 : tensor.strides()[axis];
}

template <typename T>
Bias<T> BiasOf(const DenseTensor* bias) {
  if (bias == nullptr || bias->numel() == 0) return {};
  return {bias->initialized() ? bias->data() : nullptr,
          StrideFromEnd(*bias, 4),
          StrideFromEnd(*bias, 3),
          StrideFromEnd(*bias, 2),
          static_cast<int>(StrideFromEnd(*bias, 1)),
          bias->dtype() == DataType::FLOAT32};
}

template <typename T>
class FlashCall {
 public:
  FlashCall(const DenseTensor& q, const DenseTensor& k, const DenseTensor* mask, int window,
            float soft_cap)
      : q_(q), k_(k), mask_(mask) {
    const int head_axis = q.dims().size() - 2;
    p_.heads = static_cast<int>(q.dims()[head_axis]);
    p_.heads_per_key_head = static_cast<int>(p_.heads / k.dims()[head_axis]);
    p_.head_size = static_cast<int>(q.dims()[head_axis + 1]);
    p_.batch = static_cast<int>(q.dims()[0]);
    p_.queries = {static_cast<int>(q.dims()[1])};
    p_.keys = {static_cast<int>(k.dims()[1])};
    p_.window = window;
    p_.soft_cap = soft_cap;
  }

  // For flash_attn_unpadded.
  void SetOffsets(const DenseTensor& of_q, const DenseTensor& of_k, int64_t longest_q,
                  int64_t longest_k) {
    p_.batch = static_cast<int>(of_q.numel() - 1);
    p_.queries = EndToEnd(q_, of_q, longest_q);
    p_.keys = EndToEnd(k_, of_k, longest_k);
  }

  size_t ScratchBytes(const DeviceContext& ctx) const {
    return MaskBytes() + (is_cpu_place(ctx.GetPlace()) ? 0 : PagedShare(p_).scratch_bytes);
  }

  template <typename Context>
  void Run(const Context& ctx, const DenseTensor& v, float scale, bool causal, DenseTensor* out,
           DenseTensor* lse) {
    p_.q = HeadsOf(q_.data<T>(), q_);
    p_.k = HeadsOf(k_.data<T>(), k_);
    p_.v = HeadsOf(v.data<T>(), v);
    p_.out = HeadsOf(out->data<T>(), *out);
    p_.bias = BiasOf<T>(mask_);
    p_.scale = scale;
    p_.is_causal = causal;
    if (lse != nullptr) {
      p_.lse = lse->data<float>();
      p_.lse_length = static_cast<int>(lse->dims()[2]);
    }
    if (p_.queries.offsets != nullptr) p_.faults = ctx.data_fault_word();
    if (MaskBytes() == 0) return Attend(ctx, p_);

    const size_t bytes = ScratchBytes(ctx);
    const Allocator::AllocationPtr scratch = ctx.AllocScratch(bytes);
    BoolMask<T> mask = Mask();
    p_.bias = mask.PlaceAt(scratch->ptr());
    funcs::ForRange(ctx, mask.vectors())(mask);
    Context with_the_rest = ctx;
    with_the_rest.SetWorkspace(static_cast<char*>(scratch->ptr()) + MaskBytes(),
                               bytes - MaskBytes());
    Attend(with_the_rest, p_);
  }

 private:
  template <typename Element>
  static Heads<Element> HeadsOf(Element* data, const DenseTensor& tensor) {
    return {data, StrideFromEnd(tensor, 4), StrideFromEnd(tensor, 3), StrideFromEnd(tensor, 2)};
  }

  static Sequences EndToEnd(const DenseTensor& tokens, const DenseTensor& offsets,
                            int64_t longest) {
    static constexpr int32_t kUnread = 0;  // null would mean that there are no offsets
    const int64_t total = tokens.dims()[0];
    return {static_cast<int>(std::min(longest, total)), static_cast<int>(total),
            offsets.initialized() ? static_cast<const int32_t*>(offsets.data()) : &kUnread};
  }

  BoolMask<T> Mask() const {
    return {BiasOf<T>(mask_),
            {p_.batch, p_.heads, std::max(p_.queries.longest, 1), std::max(p_.keys.longest, 1)}};
  }
  size_t MaskBytes() const {
    if (mask_ == nullptr || mask_->dtype() != DataType::BOOL || mask_->numel() == 0) return 0;
    return Mask().vectors() * kps::kVectorBytes;
  }

  const DenseTensor& q_;
  const DenseTensor& k_;
  const DenseTensor* mask_;
  Problem<T> p_{};
};

}  // namespace phi::attention
