#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/kernels/attention/reference.h"
#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {

// Along the first axis.
inline DenseTensor Repeated(const DenseTensor& tensor, int64_t times) {
  DDim dims = tensor.dims();
  dims[0] *= times;
  DenseTensor all(&DefaultHostAllocator(), {tensor.dtype(), dims});
  for (int64_t i = 0; i < times; ++i)
    std::memcpy(static_cast<char*>(all.data()) + i * tensor.span_bytes(), tensor.data(),
                tensor.span_bytes());
  return all;
}

class AttentionFixture : public OnEachBackendAndDtype {
 protected:
  struct Result {
    DenseTensor out;
    DenseTensor lse;
  };

  // With flash_attn or, given offsets, flash_attn_unpadded. By default `longest` is just enough.
  Result Attend(const AttentionInputs& in, int64_t longest = -1) const {
    const DenseTensor q = ToDevice(ctx(), in.q), k = ToDevice(ctx(), in.k),
                      v = ToDevice(ctx(), in.v);
    const optional<DenseTensor> bias = in.bias ? ToDevice(ctx(), *in.bias) : in.bias;
    GuardedTensor out(ctx(), in.q.meta());
    DenseTensor lse;
    const std::vector<DenseTensor*> outputs = {&out.tensor(), nullptr, &lse};
    if (in.q_offsets.empty()) {
      const bool is_usual = in.scale == 1 / std::sqrt(in.q.dims()[3]);
      FindOp("flash_attn")(ctx(), {q, k, v, std::nullopt, bias},
                           {{"causal", in.causal},
                            {"scale", is_usual ? 0.0F : static_cast<float>(in.scale)},
                            {"window", in.window},
                            {"soft_cap", in.soft_cap}},
                           outputs);
    } else {
      FindOp("flash_attn_unpadded")(
          ctx(),
          {q, k, v, ToDevice(ctx(), OffsetsTensor(in.q_offsets)),
           ToDevice(ctx(), OffsetsTensor(in.k_offsets)), std::nullopt, bias},
          {longest < 0 ? Longest(in.q_offsets) : longest,
           longest < 0 ? Longest(in.k_offsets) : longest,
           static_cast<float>(in.scale),
           {"causal", in.causal},
           {"window", in.window},
           {"soft_cap", in.soft_cap}},
          outputs);
    }
    EXPECT_TRUE(out.GuardsAreIntact());
    return {ToHost(ctx(), out.tensor()), ToHost(ctx(), lse)};
  }

  testing::AssertionResult AttendsRight(const AttentionInputs& in) const {
    const Result result = Attend(in);
    return IsAttention(result.out, in, &result.lse)
           << Sprintf(", with k %s, bias %s and causal %s", in.k.dims(),
                      in.bias ? in.bias->dims() : DDim(), in.causal);
  }

  // Without a bias, causal, with a bias for each key, and with one for each score.
  void ExpectRightWithEachMask(AttentionInputs in, const DDim& scores) const {
    EXPECT_TRUE(AttendsRight(in));
    in.causal = true;
    EXPECT_TRUE(AttendsRight(in));
    in.causal = false;
    for (const DDim& dims : {DDim{scores[0], 1, 1, scores[3]}, scores}) {
      in.bias = RandomTensor(dtype(), dims, 4);
      EXPECT_TRUE(AttendsRight(in));
    }
  }

  static int64_t Longest(const std::vector<int32_t>& offsets) {
    int64_t longest = 0;
    for (size_t i = 1; i < offsets.size(); ++i)
      longest = std::max<int64_t>(longest, offsets[i] - offsets[i - 1]);
    return longest;
  }
};

}  // namespace phi::test
