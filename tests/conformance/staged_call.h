#pragma once

#include <string>
#include <vector>

#include "tests/conformance/row.h"
#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {

// An example laid out on a device, with each tensor between guard bands and the outputs poisoned.
// Tensors are numbered with the inputs first.
class StagedCall {
 public:
  // The tensor numbered `shifted` starts one element past an aligned address.
  StagedCall(const DeviceContext& ctx, const Op& op, Example example, int shifted = -1);

  size_t input_count() const { return example_.inputs.size(); }
  size_t tensor_count() const { return tensors_.size(); }
  DenseTensor& tensor(size_t i) { return tensors_[i].tensor(); }
  const TensorSchema& SchemaOf(size_t i) const;
  const Example& example() const { return example_; }
  std::vector<OpInput> inputs();
  std::vector<DenseTensor*> outputs();

  // Moves input i into memory with these strides.
  void Restride(size_t i, const DDim& strides);
  void Run() { RunOn(ctx_); }
  void RunOn(const DeviceContext& ctx) { op_(ctx, inputs(), example_.attributes, outputs()); }

  // These two also check every guard band.
  std::vector<DenseTensor> HostOutputs();
  std::vector<std::string> OutputBytes();
  bool OutputsAreUntouched() const;

 private:
  const DeviceContext& ctx_;
  Op op_;
  Example example_;
  std::vector<GuardedTensor> tensors_;
};

struct KernelUnderTest {
  std::string op;
  KernelKey key;
};

std::vector<KernelUnderTest> RegisteredKernels(Backend backend = Backend::ALL_BACKEND);
std::string TestName(const testing::TestParamInfo<KernelUnderTest>& info);

class KernelFixture : public OnDevice, public testing::WithParamInterface<KernelUnderTest> {
 protected:
  Backend backend() const override { return GetParam().key.backend(); }
  static Op op() { return FindOp(GetParam().op); }
  static const ConformanceRow& row() { return ConformanceRows().at(GetParam().op); }
  static Example MakeExample(Size size) { return row().make_example(GetParam().key.dtype(), size); }

  StagedCall Stage(Size size, int shifted = -1) const {
    return {ctx(), op(), MakeExample(size), shifted};
  }
  // What a plain call gives.
  std::vector<std::string> Baseline(Size size) const;
};

}  // namespace phi::test
