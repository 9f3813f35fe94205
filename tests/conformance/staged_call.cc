#include "tests/conformance/staged_call.h"

#include <algorithm>
#include <cstring>

namespace phi::test {

StagedCall::StagedCall(const DeviceContext& ctx, const Op& op, Example example, int shifted)
    : ctx_(ctx), op_(op), example_(std::move(example)) {
  const auto add = [&](const DenseTensorMeta& meta) -> DenseTensor& {
    const int shift = static_cast<int>(tensors_.size()) == shifted ? 1 : 0;
    static const CPUContext host;
    const bool is_on_host = SchemaOf(tensors_.size()).may_be_on_host;
    return tensors_
        .emplace_back(is_on_host ? static_cast<const DeviceContext&>(host) : ctx, meta, shift)
        .tensor();
  };
  for (const DenseTensor& input : example_.inputs) {
    DenseTensor& staged = add(input.meta());
    if (!input.meta().valid()) continue;
    Copy(ctx, input,
         SchemaOf(tensors_.size() - 1).may_be_on_host ? Place(CPUPlace()) : ctx.GetPlace(), true,
         &staged);
  }
  for (const DenseTensorMeta& output : op.InferMeta(inputs(), example_.attributes)) add(output);
}

const TensorSchema& StagedCall::SchemaOf(size_t i) const {
  return i < input_count() ? op_.schema().inputs[i] : op_.schema().outputs[i - input_count()];
}

std::vector<OpInput> StagedCall::inputs() {
  std::vector<OpInput> inputs;
  inputs.reserve(input_count());
  for (size_t i = 0; i < input_count(); ++i)
    inputs.emplace_back(tensor(i).meta().valid() ? &tensor(i) : nullptr);
  return inputs;
}

std::vector<DenseTensor*> StagedCall::outputs() {
  std::vector<DenseTensor*> outputs;
  for (size_t i = input_count(); i < tensor_count(); ++i) outputs.push_back(&tensor(i));
  return outputs;
}

void StagedCall::Restride(size_t i, const DDim& strides) {
  const DenseTensor& source = example_.inputs[i];
  const DenseTensorMeta meta(source.dtype(), source.dims(), strides);
  const size_t width = SizeOf(source.dtype());
  std::string bytes(meta.SpanBytes(), '\x7b');
  for (int64_t element = 0; element < source.numel(); ++element) {
    int64_t offset = 0;
    for (int axis = 0; axis < strides.size(); ++axis) {
      offset += element / source.strides()[axis] % source.dims()[axis] * strides[axis];
    }
    std::memcpy(&bytes[offset * width], static_cast<const char*>(source.data()) + element * width,
                width);
  }
  tensors_[i] = GuardedTensor(ctx_, meta);
  CopyBytes(ctx_, tensor(i).data(), bytes.data(), bytes.size());
}

std::vector<DenseTensor> StagedCall::HostOutputs() {
  for (size_t i = 0; i < tensor_count(); ++i) {
    EXPECT_TRUE(tensors_[i].GuardsAreIntact()) << "around " << SchemaOf(i).name;
  }
  std::vector<DenseTensor> host;
  for (const DenseTensor* output : outputs())
    host.push_back(output->meta().valid() ? ToHost(ctx_, *output) : DenseTensor());
  return host;
}

std::vector<std::string> StagedCall::OutputBytes() {
  std::vector<std::string> bytes;
  for (const DenseTensor& output : HostOutputs()) bytes.push_back(BytesOf(output));
  return bytes;
}

bool StagedCall::OutputsAreUntouched() const {
  return std::all_of(tensors_.begin() + static_cast<ptrdiff_t>(input_count()), tensors_.end(),
                     [](const GuardedTensor& output) { return output.IsUntouched(); });
}

std::vector<KernelUnderTest> RegisteredKernels(Backend backend) {
  std::vector<KernelUnderTest> kernels;
  for (const std::string& op : ListOps()) {
    for (const KernelKey& key : FindOp(op).keys()) {
      if (backend == Backend::ALL_BACKEND || backend == key.backend()) kernels.push_back({op, key});
    }
  }
  return kernels;
}

std::string TestName(const testing::TestParamInfo<KernelUnderTest>& info) {
  return Sprintf("%s_%s_%s", info.param.op, info.param.key.backend(), info.param.key.dtype());
}

std::vector<std::string> KernelFixture::Baseline(Size size) const {
  StagedCall call = Stage(size);
  call.Run();
  return call.OutputBytes();
}

}  // namespace phi::test
