#include "tests/conformance/row.h"
#include "tests/kernels/attention/reference.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Outputs = std::vector<DenseTensor>;

// [B, S, N, H]. The small and the large one suit TMA until a pointer is shifted.
DDim HeadsOf(Size size) {
  const DDim shapes[] = {{0, 9, 2, 8}, {3, 40, 2, 24}, {2, 200, 2, 64}, {65537, 1, 1, 5}};
  return shapes[static_cast<int>(size)];
}

DenseTensor FullBias(DataType dtype, int64_t batch, int64_t heads, int64_t length) {
  return RandomTensor(dtype, {batch, heads, length, length}, 4);
}

DenseTensor Seed() { return HostTensor<int64_t>({2}, {1, 2}); }

Example Flash(DataType dtype, Size size) {
  const DDim dims = HeadsOf(size);
  const AttentionInputs in(dtype, dims, dims);
  return {{in.q, in.k, in.v, Seed(), FullBias(dtype, dims[0], dims[2], dims[1])}, {}};
}
void ExpectFlash(const Example& example, const Outputs& outputs) {
  AttentionInputs in(example.inputs[0], example.inputs[1], example.inputs[2]);
  in.bias = example.inputs[4];
  EXPECT_TRUE(IsAttention(outputs[0], in, &outputs[2]));
}

Example Unpadded(DataType dtype, Size size) {
  std::vector<int32_t> offsets[] = {{0}, {0, 2, 2, 3}, {0, 200, 201, 333}, {}};
  for (int32_t offset = 0; offset <= 65537; ++offset) offsets[3].push_back(offset);
  const int64_t longest[] = {9, 8, 200, 1};
  const int which = static_cast<int>(size);
  const DDim dims{offsets[which].back(), HeadsOf(size)[2], HeadsOf(size)[3]};
  const AttentionInputs in(dtype, dims, dims);
  const DenseTensor starts = OffsetsTensor(offsets[which]);
  return {{in.q, in.k, in.v, starts, starts, Seed(),
           FullBias(dtype, starts.numel() - 1, dims[1], longest[which])},
          {longest[which], longest[which], 0.25F}};
}
void ExpectUnpadded(const Example& example, const Outputs& outputs) {
  AttentionInputs in(example.inputs[0], example.inputs[1], example.inputs[2]);
  const auto* offsets = example.inputs[3].data<int32_t>();
  in.q_offsets = in.k_offsets = {offsets, offsets + example.inputs[3].numel()};
  in.bias = example.inputs[6];
  in.scale = 0.25;
  EXPECT_TRUE(IsAttention(outputs[0], in, &outputs[2]));
}

Example Multihead(DataType dtype, Size size) {
  const DDim dims = HeadsOf(size);
  std::vector<DenseTensor> inputs = ExactProjection(dtype, dims[0], dims[1], dims[2] * dims[3]);
  inputs.push_back(RandomTensor(dtype, {dims[0], 1, 1, dims[1]}, 4));
  return {inputs, {{"alpha", 0.125F}, {"head_number", static_cast<int>(dims[2])}}};
}
void ExpectMultihead(const Example& example, const Outputs& outputs) {
  AttentionInputs in = Project(example.inputs, std::get<int>(example.attributes[1].value), 0.125);
  in.bias = example.inputs[3];
  EXPECT_TRUE(IsAttention(outputs[0], in));
}

PHI_CONFORMANCE_ROW(flash_attn, Flash, ExpectFlash, {"q", "k", "v", "attn_mask"}, true);
PHI_CONFORMANCE_ROW(flash_attn_unpadded, Unpadded, ExpectUnpadded, {"q", "k", "v", "attn_mask"},
                    true);
PHI_CONFORMANCE_ROW(multihead_matmul, Multihead, ExpectMultihead, {"bias_qk"}, true);

}  // namespace
}  // namespace phi::test
