#include "weights.h"

#include <algorithm>
#include <optional>

#include "device.h"
#include "files.h"
#include "quantized_files.h"

namespace llm {
namespace {

using example::SavedTensor;
using phi::DenseTensor;

Linear SplitAmong(int64_t experts, Linear linear) {
  const auto split = [&](const DenseTensor& rows) {
    return phi::Reshaped(rows, {experts, -1, rows.dims()[1]});
  };
  linear.weight = split(linear.weight);
  if (linear.scales) linear.scales = split(*linear.scales);
  if (linear.zeros) linear.zeros = split(*linear.zeros);
  return linear;
}

}  // namespace

SavedTensor ShareOf(const std::string& name, const phi::DDim& dims, int axis, const Share& share) {
  return {name, dims, example::FloatDtypes(), example::Cut{axis, share.begin, share.size}};
}

DenseTensor Weights::Stack(const std::vector<SavedTensor>& parts) {
  if (saved_ != nullptr) return saved_->Stack(parts);
  const bool is_norm = parts[0].name.find("norm") != std::string::npos;
  DenseTensor noise;
  phi::FindOp("gaussian")(ctx_, {},
                          {phi::IntArray(phi::vectorize(example::StackedDims(parts))),
                           {"mean", is_norm ? 1.0F : 0.0F},
                           {"std", 0.02F},
                           {"seed", ++seed_},
                           {"dtype", storage_.dtype}},
                          {&noise});
  return noise;
}

phi::optional<DenseTensor> Weights::CacheScale(const std::vector<std::string>& names) {
  const auto name =
      std::find_if(names.begin(), names.end(), [&](const std::string& next) { return Has(next); });
  if (storage_.cache_dtype == storage_.dtype || name == names.end()) return {};
  const DenseTensor saved = example::Blaming("an e4m3 cache needs one scale for all heads", [&] {
    return saved_->Read({*name, {1}}, {phi::make_ddim({})});
  });
  DenseTensor scale;
  example::Upload(ctx_, example::DownloadAsFloats(phi::CPUContext(), saved), {1}, &scale);
  return scale;
}

Linear Weights::JoinAsSaved(const std::vector<Part>& parts, const Share& inputs, bool has_bias) {
  std::vector<SavedTensor> weights, biases;
  std::optional<Codes> codes;
  const auto is_quantized = [&](const Part& part) {
    return saved_ != nullptr && IsQuantized(*saved_, scheme_, part.name);
  };
  for (const Part& part : parts) {
    const int axis = inputs.is_whole() ? 0 : 1;
    weights.push_back(ShareOf(part.name + ".weight", {part.outputs.all, inputs.all}, axis,
                              axis == 0 ? part.outputs : inputs));
    biases.push_back(ShareOf(part.name + ".bias", {part.outputs.all}, 0, part.outputs));
    PADDLE_ENFORCE(is_quantized(part) == is_quantized(parts[0]),
                   "%s: only one of %s and %s is quantised, which is not supported",
                   saved_->path().string(), parts[0].name, part.name);
    if (!is_quantized(part)) continue;
    Codes own = ReadCodes(*saved_, scheme_, part.name, part.outputs.all, inputs.all);
    example::Blaming(saved_->path().string() + ": " + part.name, [&] {
      own.Keep(part.outputs, inputs);
      if (codes) return codes->Append(own);
      codes = std::move(own);
    });
  }
  Linear linear = codes ? Upload(ctx_, *codes, scheme_.activations) : Linear{Stack(weights)};
  if (has_bias) linear.bias = Stack(biases);
  if (inputs.begin > 0) linear.bias = {};
  return linear;
}

Linear Weights::Round(const Linear& linear) const {
  if (linear.bits != 0) return linear;
  Linear rounded = Quantize(ctx_, linear.weight, storage_.rounding);
  rounded.bias = linear.bias;
  return rounded;
}

Linear Weights::Join(const std::vector<Part>& parts, const Share& inputs, bool has_bias) {
  return Round(JoinAsSaved(parts, inputs, has_bias));
}

Linear Weights::JoinExperts(const std::vector<Part>& parts, int64_t inputs, int64_t experts) {
  const Linear all = Join(parts, inputs);
  PADDLE_ENFORCE(!all.permutation, "%s: %s has act-order, which is not supported for experts",
                 saved_->path().string(), parts[0].name);
  return SplitAmong(experts, all);
}

Linear Weights::FusedExperts(const SavedTensor& all) {
  for (const char* ending : {"_scale", "_scale_inv"}) {
    PADDLE_ENFORCE(!Has(all.name + ending),
                   "%s: %s is quantised, but such experts must be saved one by one",
                   saved_->path().string(), all.name);
  }
  return SplitAmong(all.WantedDims()[0], Round({phi::Reshaped(Stack({all}), {-1, all.dims[2]})}));
}

}  // namespace llm
