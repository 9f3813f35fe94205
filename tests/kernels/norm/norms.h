#pragma once

#include "tests/kernels/norm/reference.h"
#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {

using Tensors = std::vector<DenseTensor>;
inline constexpr float kEpsilon = 1e-5F;
inline const DenseTensor kAbsent;

// Calls an op on host tensors, and brings back its outputs. Each tensor lies between guard bands,
// and the one numbered `shifted`, counting inputs first, is one element past an aligned address.
inline Tensors RunNorm(const DeviceContext& ctx, const char* name, const Tensors& inputs,
                       ArrayView<OpAttribute> attributes, size_t shifted = SIZE_MAX) {
  const Op op = FindOp(name);
  std::vector<GuardedTensor> staged;
  staged.reserve(16);
  const auto stage = [&](const DenseTensorMeta& meta, size_t number) {
    return meta.valid() ? &staged.emplace_back(ctx, meta, number == shifted ? 1 : 0).tensor()
                        : nullptr;
  };
  std::vector<OpInput> given;
  for (const DenseTensor& input : inputs) {
    DenseTensor* copy = stage(input.meta(), given.size());
    if (copy != nullptr) Copy(ctx, input, ctx.GetPlace(), true, copy);
    given.emplace_back(copy);
  }
  std::vector<DenseTensor*> outputs;
  for (const DenseTensorMeta& meta : op.InferMeta(given, attributes)) {
    outputs.push_back(stage(meta, inputs.size() + outputs.size()));
  }
  op(ctx, given, attributes, outputs);
  for (const GuardedTensor& tensor : staged) EXPECT_TRUE(tensor.GuardsAreIntact());
  Tensors results;
  for (const DenseTensor* output : outputs)
    results.push_back(output ? ToHost(ctx, *output) : kAbsent);
  return results;
}

// Runs on each backend with each dtype that all the norms take.
class Norms : public OnEachBackendAndDtype {
 protected:
  // Different values at each call.
  DenseTensor Random(const DDim& dims, DataType type = dtype()) {
    return RandomTensor(type, dims, ++seed_, -3, 4);
  }
  static DenseTensor Filled(const DDim& dims, const Doubles& pattern) {
    Doubles values(product(dims));
    for (size_t i = 0; i < values.size(); ++i) values[i] = pattern[i % pattern.size()];
    return HostTensor(dtype(), dims, values);
  }

 private:
  uint32_t seed_ = 0;
};

#define PHI_RUN_ON_EACH_NORM_TYPE(Suite) \
  PHI_RUN_ON_EACH_BACKEND_WITH(          \
      Suite, testing::Values(DataType::FLOAT32, DataType::FLOAT16, DataType::BFLOAT16))

}  // namespace phi::test
