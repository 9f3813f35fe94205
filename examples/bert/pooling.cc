#include "pooling.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "device.h"

namespace bert {
namespace {

// The forward pass has worked out the mean already.
std::vector<float> PoolText(const phi::DeviceContext& ctx, const phi::DenseTensor& states,
                            std::vector<float> mean, Pooling pooling) {
  const int64_t length = states.dims()[0];
  if (pooling == Pooling::kMean || length == 0) return mean;
  if (pooling == Pooling::kFirst) return RowsOf(ctx, states.Slice(0, 1))[0];
  if (pooling == Pooling::kLast) return RowsOf(ctx, states.Slice(length - 1, length))[0];
  if (pooling == Pooling::kMax) {
    phi::DenseTensor largest;
    phi::FindOp("max")(ctx, {states}, {phi::IntArray{0}, {"keep_dim", true}}, {&largest});
    return RowsOf(ctx, largest)[0];
  }
  for (float& value : mean) value *= std::sqrt(static_cast<float>(length));
  return mean;
}

}  // namespace

Pooling PoolingNamed(const std::string& name) {
  const std::map<std::string, Pooling> known = {{"mean", Pooling::kMean},
                                                {"mean_sqrt_len_tokens", Pooling::kSumOverRoot},
                                                {"cls", Pooling::kFirst},
                                                {"lasttoken", Pooling::kLast},
                                                {"max", Pooling::kMax}};
  PADDLE_ENFORCE(known.count(name) > 0,
                 "%s pooling is not supported; only mean, mean_sqrt_len_tokens, cls, lasttoken and "
                 "max are",
                 name);
  return known.at(name);
}

Rows RowsOf(const phi::DeviceContext& ctx, const phi::DenseTensor& matrix) {
  const std::vector<float> floats = example::DownloadAsFloats(ctx, matrix);
  const float *begin = floats.data(), *end = begin + floats.size();
  PADDLE_ENFORCE(std::all_of(begin, end, [](float value) { return std::isfinite(value); }),
                 "a result is not finite: model.safetensors holds NaN, or the model overflows %s",
                 matrix.dtype());
  Rows rows;
  for (const float* row = begin; row != end; row += matrix.dims()[1])
    rows.emplace_back(row, row + matrix.dims()[1]);
  return rows;
}

phi::DenseTensor StatesOf(const Encoder& encoder, const Batch& batch, int64_t text) {
  const int64_t segment = batch.SegmentOf(text);
  return encoder.hidden().Slice(batch.offsets[segment], batch.offsets[segment + 1]);
}

Rows Pool(const phi::DeviceContext& ctx, const Encoder& encoder, const Batch& batch,
          const std::vector<Pooling>& poolings) {
  const Rows means = RowsOf(ctx, encoder.means());
  Rows vectors(batch.count);
  for (int64_t text = 0; text < batch.count; ++text) {
    for (const Pooling pooling : poolings) {
      const std::vector<float> part =
          PoolText(ctx, StatesOf(encoder, batch, text), means[batch.SegmentOf(text)], pooling);
      vectors[text].insert(vectors[text].end(), part.begin(), part.end());
    }
  }
  return vectors;
}

}  // namespace bert
