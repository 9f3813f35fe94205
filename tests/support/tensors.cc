#include "tests/support/tensors.h"

#include <cstring>
#include <random>

namespace phi::test {
namespace {

constexpr size_t kGuardBytes = 256;
// As any float type this is huge or NaN, so a kernel that reads a guard gives a wrong result.
constexpr char kPoison = 0x7b;

}  // namespace

DenseTensor HostTensor(DataType dtype, const DDim& dims, const std::vector<double>& values) {
  return VisitDataType(dtype, [&](auto zero) {
    using T = decltype(zero);
    return HostTensor(dims, std::vector<T>(values.begin(), values.end()));
  });
}

DenseTensor RandomTensor(DataType dtype, const DDim& dims, uint32_t seed, double low, double high) {
  std::mt19937 random(seed);
  std::vector<double> values(product(dims));
  for (double& value : values) value = low + (high - low) * random() * 0x1p-32;
  return HostTensor(dtype, dims, values);
}

DenseTensor RunOp(const DeviceContext& ctx, const char* op, const std::vector<DenseTensor>& inputs,
                  ArrayView<OpAttribute> attributes) {
  std::vector<DenseTensor> staged = inputs;
  for (DenseTensor& input : staged) input = ToDevice(ctx, input);
  DenseTensor out;
  FindOp(op)(ctx, std::vector<OpInput>(staged.begin(), staged.end()), attributes, {&out});
  return ToHost(ctx, out);
}

DenseTensor ToDevice(const DeviceContext& ctx, const DenseTensor& tensor) {
  DenseTensor copy;
  Copy(ctx, tensor, ctx.GetPlace(), true, &copy);
  return copy;
}

DenseTensor ToHost(const DeviceContext& ctx, const DenseTensor& tensor) {
  DenseTensor copy;
  Copy(ctx, tensor, CPUPlace(), true, &copy);
  return copy;
}

void CopyBytes(const DeviceContext& ctx, void* destination, const void* source, size_t bytes) {
  if (bytes == 0) return;
  if (const auto* gpu = dynamic_cast<const GPUContext*>(&ctx)) {
    gpu->CopyAsync(destination, source, bytes);
    gpu->Wait();
  } else {
    std::memcpy(destination, source, bytes);
  }
}

std::vector<double> AsDoubles(const DenseTensor& tensor) {
  return VisitDataType(tensor.dtype(), [&](auto zero) {
    const auto* values = tensor.data<decltype(zero)>();
    return std::vector<double>(values, values + tensor.numel());
  });
}

std::string BytesOf(const DenseTensor& tensor) {
  const char* bytes = static_cast<const char*>(tensor.data());
  return {bytes, bytes + tensor.meta().SpanBytes()};
}

GuardedTensor::GuardedTensor(const DeviceContext& ctx, const DenseTensorMeta& meta, int shift)
    : ctx_(&ctx),
      begin_(kGuardBytes + shift * SizeOf(meta.dtype)),
      end_(begin_ + meta.SpanBytes()) {
  const std::vector<int8_t> poison(end_ + kGuardBytes, kPoison);
  block_ = ToDevice(ctx, HostTensor({static_cast<int64_t>(poison.size())}, poison));
  int8_t* data = begin_ == end_ ? nullptr : block_.data<int8_t>() + begin_;
  DenseTensorMeta from_start = meta;  // a slice's has an offset into another block
  from_start.offset = 0;
  tensor_ = DenseTensor::Borrow(data, ctx.GetPlace(), from_start);
}

bool GuardedTensor::GuardsAreIntact() const {
  return BlockBytes().erase(begin_, end_ - begin_).find_first_not_of(kPoison) == std::string::npos;
}

bool GuardedTensor::IsUntouched() const {
  return BlockBytes().find_first_not_of(kPoison) == std::string::npos;
}

}  // namespace phi::test
