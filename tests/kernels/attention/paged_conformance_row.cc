#include "tests/conformance/row.h"
#include "tests/kernels/attention/paged_reference.h"
#include "tests/kernels/attention/reference.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

// 65,537 decodes, which share the pages of the first few.
PagedInputs ManySequences(DataType dtype) {
  constexpr int32_t kSequences = 65537;
  PagedInputs in = RandomPagedInputs(dtype, {{1, 2}, {1, 2}, {1, 2}}, {1, 1, 5, 2}, kSequences - 3);
  std::vector<int32_t> offsets = {0}, lengths, tables;
  for (int32_t i = 0; i < kSequences; ++i) {
    offsets.push_back(i + 1);
    lengths.push_back(1 + i % 2);
    tables.push_back(1 + i % 3);
  }
  in.offsets = OffsetsTensor(offsets);
  in.lengths = OffsetsTensor(lengths);
  in.tables = HostTensor({kSequences, 1}, tables);
  return in;
}

// The small one has an e4m3 cache, since scales need that. The large one suits TMA until a pointer
// is shifted, and has a decode that is cut across blocks.
PagedInputs InputsOf(DataType dtype, Size size) {
  if (size == Size::kEmpty) return RandomPagedInputs(dtype, {{0, 5}});
  if (size == Size::kManyRows) return ManySequences(dtype);
  if (size == Size::kLarge)
    return RandomPagedInputs(dtype, {{1, 600}, {70, 75}, {3, 40}}, {2, 1}, 1);
  PagedInputs in = RandomPagedInputs(dtype, {{1, 9}, {0, 0}, {2, 0}}, {4, 2, 24, 8, true});
  in.tables.data<int32_t>()[4] = in.tables.data<int32_t>()[0];  // a shared prefix
  in.lengths.data<int32_t>()[2] = 5;
  in.k_scale = RandomTensor(DataType::FLOAT32, {2}, 5, 0.5, 2);
  in.v_scale = RandomTensor(DataType::FLOAT32, {2}, 6, 0.5, 2);
  return in;
}

Example Paged(DataType dtype, Size size) {
  PagedInputs in = InputsOf(dtype, size);
  in.sinks = RandomTensor(DataType::FLOAT32, {in.q.dims()[1]}, 4);
  Example example{{}, {in.scale}};
  for (const OpInput& input : in.Tensors()) {
    for (const DenseTensor* tensor : input) example.inputs.push_back(*tensor);
  }
  return example;
}

void ExpectPaged(const Example& example, const std::vector<DenseTensor>& outputs) {
  const std::vector<DenseTensor>& t = example.inputs;
  PagedInputs in{t[0], t[1], t[2], t[3], t[4], t[5], t[6], none, none};
  if (t.size() > 7) {
    in.k_scale = t[7];
    in.v_scale = t[8];
  }
  in.scale = std::get<float>(example.attributes[0].value);
  EXPECT_TRUE(IsPagedAttention({outputs[0], outputs[1]}, in));
}

PHI_CONFORMANCE_ROW(paged_attention, Paged, ExpectPaged,
                    {"q", "k_cache", "v_cache", "block_tables"}, true);

}  // namespace
}  // namespace phi::test
