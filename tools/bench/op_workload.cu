#include <cmath>
#include <deque>

#include "phi/extension.h"
#include "phi/funcs/gaussian_distribution.h"
#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

template <typename T>
struct Draw {
  HOSTDEVICE auto operator()(size_t i) const {
    if constexpr (std::is_integral_v<T>) {
      return step > 0 ? i * step : kps::UniformBelow(stream.Block(i).low, bound);
    } else {
      return gaussian(stream.Block(i))[0];
    }
  }

  kps::RandomStream stream;
  int64_t bound;
  int step;
  funcs::GaussianDistribution<float> gaussian;
};

// One copy of a call's tensors.
struct Call {
  template <typename Make>
  Call(const OpCase& described, Make make) : results(described.output_count) {
    for (const std::vector<Noise>& input : described.inputs) {
      std::vector<const DenseTensor*>& list = lists.emplace_back();
      for (const Noise& noise : input) list.push_back(&tensors.emplace_back(make(noise)));
      inputs.emplace_back(ArrayView<const DenseTensor*>(list));
    }
    for (DenseTensor& result : results) outputs.push_back(&result);
  }

  std::deque<DenseTensor> tensors;
  std::deque<std::vector<const DenseTensor*>> lists;
  std::vector<OpInput> inputs;
  std::vector<DenseTensor> results;
  std::vector<DenseTensor*> outputs;
};

class OpWorkload final : public Workload {
 public:
  OpWorkload(const GPUContext& ctx, const OpCase& described, int copies)
      : ctx_(ctx), case_(described), op_(FindOp(described.op)) {
    for (int copy = 0; copy < copies; ++copy) {
      calls_.emplace_back(case_, [&](const Noise& noise) { return MakeNoise(ctx, noise); });
    }
    const size_t scratch = op_.WorkspaceBytes(ctx, calls_[0].inputs, case_.attributes);
    workspace_ = ctx.AllocScratch(scratch);
    ctx_.SetWorkspace(workspace_->ptr(), scratch);
  }

  void Run(int copy) override {
    op_(ctx_, calls_[copy].inputs, case_.attributes, calls_[copy].outputs);
  }

  void Check() override {
    HostTensors inputs, outputs;
    for (const DenseTensor& input : calls_[0].tensors) inputs.Add(ctx_, input);
    for (const DenseTensor& output : calls_[0].results) outputs.Add(ctx_, output);
    case_.check(inputs, outputs);
  }

 private:
  GPUContext ctx_;
  Allocator::AllocationPtr workspace_;
  OpCase case_;
  Op op_;
  std::deque<Call> calls_;
};

size_t BytesOf(const OpCase& described) {
  const Call shapes(described, [](const Noise& noise) {
    return DenseTensor(DenseTensorMeta(noise.dtype, noise.dims));
  });
  size_t bytes = 0;
  for (const DenseTensor& input : shapes.tensors) bytes += input.span_bytes();
  const auto outputs = FindOp(described.op).InferMeta(shapes.inputs, described.attributes);
  for (size_t i = 0; i < described.output_count; ++i) bytes += outputs[i].SpanBytes();
  return bytes;
}

}  // namespace

DenseTensor MakeNoise(const GPUContext& ctx, const Noise& noise) {
  DenseTensor block;
  block.Resize({product(noise.dims) + noise.shift});
  VisitDataType(noise.dtype, [&](auto zero) {
    using T = decltype(zero);
    IndexKernel<T>(
        ctx, &block,
        Draw<T>{ctx.GetGenerator()->NextStream(), noise.bound, noise.step, {0, noise.spread}});
  });
  return block.Slice(noise.shift, block.numel()).Resize(noise.dims);
}

void HostTensors::Add(const GPUContext& ctx, const DenseTensor& tensor) {
  DenseTensor& host = tensors_.emplace_back();
  if (tensor.IsInitialized()) Copy(ctx, tensor, CPUPlace(), true, &host);
}

double HostTensors::At(size_t tensor, int64_t element) const {
  return VisitDataType(tensors_[tensor].dtype(), [&](auto zero) {
    return static_cast<double>(tensors_[tensor].data<decltype(zero)>()[element]);
  });
}

void AddCase(const OpCase& added) {
  AllCases().push_back({added.op + "/" + added.variation,
                        added.bytes > 0 ? added.bytes : BytesOf(added),
                        [added](const GPUContext& ctx, int copies) {
                          return std::make_unique<OpWorkload>(ctx, added, copies);
                        }});
}

std::vector<int64_t> SampleIndices(int64_t count) {
  std::vector<int64_t> indices = {count - 1};
  for (int64_t i = 0; i < count; i += count / 331 | 1) indices.push_back(i);
  return indices;
}

void CheckClose(double actual, double expected, DataType dtype, double scale) {
  const double tolerance = VisitDataType(dtype, [&](auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    if (Limits::is_integer) return std::min(scale, 1.0);
    const double roundings = sizeof(zero) <= 2 ? 1 : 16;
    return roundings * Limits::epsilon() * std::max(std::abs(expected), scale) +
           static_cast<double>(Limits::denorm_min());
  });
  PADDLE_ENFORCE(std::abs(actual - expected) <= tolerance,
                 errors::Fatal("a result is %.9g, but should be %.9g", actual, expected));
}

std::string ShapeName(const DDim& dims) {
  std::string name;
  for (const int64_t extent : dims) name += Sprintf(name.empty() ? "%d" : "x%d", extent);
  return name;
}

}  // namespace phi::bench
