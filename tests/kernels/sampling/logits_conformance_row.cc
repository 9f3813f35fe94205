#include <gtest/gtest.h>

#include "tests/conformance/row.h"
#include "tests/kernels/sampling/logit_sampler.h"

namespace phi::test {
namespace {

Request RequestOf(int64_t row) {
  static const std::vector<Request> requests = MixedRequests();
  return requests[row % requests.size()];
}

Example MakeExample(DataType dtype, Size size) {
  const DDim dims = MatrixOf(size);
  const CPUContext cpu;
  const LogitSampler settings(cpu, {{0}}, MixedRequests(), dtype, dims[0] + 1);
  Example example{{RandomTensor(dtype, dims, 1, -9, 9)}, {}};
  for (const auto& setting : {settings.temperature, settings.top_k, settings.top_p, settings.min_p})
    example.inputs.push_back(setting->Slice(0, dims[0]));
  for (const int first : {1000, -2})
    example.inputs.push_back(HostTensor({dims[0]}, Seeds(dims[0], first)));
  return example;
}

void ExpectRight(const Example& example, const std::vector<DenseTensor>& outputs) {
  for (int64_t r = 0; r < example.inputs[0].dims()[0]; ++r) {
    const Row row = AsDoubles(example.inputs[0].Slice(r, r + 1));
    const int64_t id = outputs[0].data<int64_t>()[r];
    ASSERT_GT(Chances(row, RequestOf(r)).at(id), 0) << "row " << r;
    ASSERT_NEAR(outputs[1].data<float>()[r], LogSoftmax(row)[id], 4e-6) << "row " << r;
  }
}

PHI_CONFORMANCE_ROW(sample_logits, MakeExample, ExpectRight, {"logits"});

}  // namespace
}  // namespace phi::test
