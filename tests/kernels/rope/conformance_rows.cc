#include "tests/conformance/row.h"
#include "tests/kernels/rope/reference.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using Outputs = std::vector<DenseTensor>;

// The small one has an e4m3 cache, since scales need that. The large one is whole vectors until a
// pointer is shifted.
Example Append(DataType dtype, Size size) {
  const AppendShape shapes[] = {
      {0}, {3, 4, 2, 10, 2, true}, {70, 6, 2, 128, 16}, {65537, 1, 1, 2, 16}};
  const AppendShape& shape = shapes[static_cast<int>(size)];
  AppendInputs in = RandomAppendInputs(dtype, shape);
  in.q_weight = RandomTensor(dtype, {shape.size}, 6);
  in.k_weight = RandomTensor(dtype, {shape.size}, 7);
  if (shape.is_e4m3) {
    in.k_scale = RandomTensor(DataType::FLOAT32, {shape.key_heads}, 8, 0.5, 2);
    in.v_scale = RandomTensor(DataType::FLOAT32, {shape.key_heads}, 9, 0.5, 2);
  }
  Example example;
  for (const OpInput& input : in.Tensors()) {
    for (const DenseTensor* tensor : input) example.inputs.push_back(*tensor);
  }
  return example;
}
void ExpectAppended(const Example& example, const Outputs& outputs) {
  const std::vector<DenseTensor>& t = example.inputs;
  AppendInputs in{t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7], t[8], t[9], none, none};
  if (t.size() > 10) {
    in.k_scale = t[10];
    in.v_scale = t[11];
  }
  EXPECT_TRUE(IsAppended({outputs[0], outputs[1], outputs[2]}, in));
}

Example Fused(DataType dtype, Size size) {
  const DDim shapes[] = {{0, 9, 2, 8}, {3, 5, 3, 10}, {2, 40, 4, 128}, {65537, 1, 1, 2}};
  const DDim& q = shapes[static_cast<int>(size)];
  const DDim k{q[0], q[1], (q[2] + 1) / 2, q[3]}, table{50, q[3]};
  return {{RandomTensor(dtype, q, 1), RandomTensor(dtype, k, 2), RandomTensor(dtype, k, 3),
           RandomTensor(dtype, table, 4, -1, 1), RandomTensor(dtype, table, 5, -1, 1),
           RandomTensor(DataType::INT64, {q[0], q[1]}, 6, 0, 50)},
          {/*use_neox_rotary_style=*/false}};
}
void ExpectRotated(const Example& example, const Outputs& outputs) {
  const std::vector<DenseTensor>& t = example.inputs;
  for (size_t i = 0; i < 3; ++i)
    EXPECT_TRUE(IsRotated(outputs[i], t[i], {t[3], t[4], t[5], false})) << i;
}

PHI_CONFORMANCE_ROW(rope_cache_append, Append, ExpectAppended,
                    {"q", "k", "v", "k_cache", "v_cache"}, true);
PHI_CONFORMANCE_ROW(fused_rotary_position_embedding, Fused, ExpectRotated, {"q", "k", "v"}, true);

}  // namespace
}  // namespace phi::test
