// A row has the same bits alone as anywhere in any batch, however the tensors lie in memory. On
// Hopper that also holds the wgmma kernel, the mma.sync kernel and both stores to one another.
#include <algorithm>
#include <string_view>

#include "tests/kernels/linear/layers.h"
#include "tests/kernels/linear/reference.h"
#include "tests/support/backends.h"
#include "tests/support/tensors.h"
#include "tests/support/views.h"

namespace phi::test {
namespace {

constexpr DataType kFloat = DataType::FLOAT32;
// A batch repeats so many tokens. It is a prime, so each of them comes to every place in a tile.
constexpr int64_t kPeriod = 37;
constexpr int64_t kNanToken = 20;

// Each row starts at a multiple of so many elements, and after a gap, unless they are packed.
enum Spacing : uint8_t { kPacked = 0, kOdd = 1, kPairs = 2, kVectors = 8 };

// A matrix amid NaN.
class SpacedRows {
 public:
  SpacedRows(const DeviceContext& ctx, DataType dtype, int64_t rows, int64_t width, Spacing spacing)
      : ctx_(ctx),
        element_(SizeOf(dtype)),
        first_(spacing),
        stride_(spacing == kPacked ? width : (width + 7) / 8 * 8 + spacing),
        block_(NanTensor(ctx, dtype, {first_ + (rows + 1) * stride_})),
        view_(ViewInto(block_, first_, {rows, width}, {stride_, 1})) {}

  // Its rows are those of the host tensor, over and over.
  SpacedRows(const DeviceContext& ctx, const DenseTensor& period, int64_t rows, Spacing spacing)
      : SpacedRows(ctx, period.dtype(), rows, period.dims()[1], spacing) {
    int64_t done = std::min(rows, period.dims()[0]);
    WriteView(ctx, period, Narrow(view_, 0, 0, done));
    for (auto* data = static_cast<char*>(view_.data()); done < rows; done *= 2)
      CopyBytes(ctx, data + done * stride_ * element_, data,
                std::min(done, rows - done) * stride_ * element_);
  }

  DenseTensor view() const { return view_; }

  // Whether it repeats the rows of the host tensor, with all around them as it was. The caller
  // keeps `buffer`, since fresh pages would cost more than the products do.
  testing::AssertionResult Repeats(const DenseTensor& period, std::string* buffer) const {
    if (buffer->size() < block_.span_bytes()) buffer->resize(block_.span_bytes());
    CopyBytes(ctx_, buffer->data(), block_.data(), block_.span_bytes());
    std::string_view rest(buffer->data(), block_.span_bytes());
    const auto take = [&](size_t bytes) {
      const std::string_view taken = rest.substr(0, bytes);
      rest.remove_prefix(bytes);
      return taken;
    };
    const auto is_untouched = [](std::string_view gap) {
      return gap.find_first_not_of('\xff') == std::string_view::npos;
    };
    const size_t width = view_.dims()[1] * element_;
    if (!is_untouched(take(first_ * element_)))
      return testing::AssertionFailure() << "it wrote before the first row";
    for (int64_t row = 0; row < view_.dims()[0]; ++row) {
      const char* expected = static_cast<const char*>(period.data()) + row % kPeriod * width;
      if (const std::string_view got = take(width); got != std::string_view(expected, width)) {
        const size_t byte = std::mismatch(got.begin(), got.end(), expected).first - got.begin();
        return testing::AssertionFailure() << "row " << row << " differs at " << byte / element_;
      }
      if (!is_untouched(take(stride_ * element_ - width)))
        return testing::AssertionFailure() << "it wrote after row " << row;
    }
    if (!is_untouched(rest)) return testing::AssertionFailure() << "it wrote past the last row";
    return testing::AssertionSuccess();
  }

 private:
  const DeviceContext& ctx_;
  size_t element_;
  int64_t first_;
  int64_t stride_;
  DenseTensor block_;
  DenseTensor view_;
};

struct Layout {
  const char* name;
  Spacing x;
  Spacing weight;
  Spacing residual;
  Spacing out;
  bool is_in_place = false;  // if the residual has out's dtype
};

// The first two allow the staged store, and the next two each forbid it. TMA cannot read the last
// two, which the mma.sync kernel copies in pieces of 2, 4 and 16 bytes.
constexpr Layout kLayouts[] = {
    {"packed and in place", kPacked, kPacked, kPacked, kPacked, true},
    {"aligned with gaps", kVectors, kVectors, kPacked, kVectors},
    {"unaligned out", kVectors, kVectors, kVectors, kOdd},
    {"unaligned residual", kPacked, kPacked, kPairs, kPacked},
    {"unaligned x, and in place", kOdd, kPacked, kOdd, kOdd, true},
    {"unaligned weight", kVectors, kPairs, kPacked, kPacked},
};

class LinearInvariance : public OnEachBackendAndDtype {
 protected:
  Layer Typical() const {
    // The CPU takes 96 tokens at a time, in threes.
    if (backend() == Backend::CPU) return {13, 43, {2, 3, 4, 97, 200}};
    Layer layer = TypicalLayer();
    if (dtype() == kFloat) layer.batches = {9, 33, 130};  // it has only two shapes of tile
    return layer;
  }

  // One token is all NaN, and so must spoil no other.
  static LinearInputs PeriodOf(const Layer& layer, const char* activation) {
    LinearInputs in =
        RandomLinearInputs(dtype(), {kPeriod, layer.outputs, layer.depth}, activation);
    DenseTensor row = in.x.Slice(kNanToken, kNanToken + 1);
    std::fill_n(static_cast<char*>(row.data()), row.span_bytes(), '\xff');
    in.alpha = 0.7F;
    return in;
  }

  DenseTensor EachTokenAlone(const LinearInputs& period, int64_t outputs) const {
    const LinearInputs all = period.On(ctx());
    const DenseTensor results = NanTensor(ctx(), period.OutDtype(), {kPeriod, outputs});
    for (int64_t token = 0; token < kPeriod; ++token) {
      LinearInputs one = all;
      one.x = all.x.Slice(token, token + 1);
      if (all.residual) one.residual = all.residual->Slice(token, token + 1);
      DenseTensor out = results.Slice(token, token + 1);
      one.Run(ctx(), &out);
    }
    return ToHost(ctx(), results);
  }

  void ExpectSameBits(const Layer& layer, const LinearInputs& period) {
    SCOPED_TRACE(Sprintf("N = %d, K = %d, \"%s\"", layer.outputs, layer.depth, period.activation));
    const DenseTensor alone = EachTokenAlone(period, layer.outputs);
    ASSERT_TRUE(IsLinearOf(alone, period, /*output_step=*/layer.outputs / 64 | 1));

    LinearInputs in = period.On(ctx());
    for (const Layout& layout : kLayouts) {
      in.weight = SpacedRows(ctx(), period.weight, period.weight.dims()[0], layout.weight).view();
      const bool is_in_place =
          layout.is_in_place && period.residual && period.residual->dtype() == alone.dtype();
      for (const int64_t tokens : layer.batches) {
        const SpacedRows results =
            is_in_place ? SpacedRows(ctx(), *period.residual, tokens, layout.out)
                        : SpacedRows(ctx(), alone.dtype(), tokens, layer.outputs, layout.out);
        DenseTensor out = results.view();
        in.x = SpacedRows(ctx(), period.x, tokens, layout.x).view();
        if (period.residual) {
          in.residual = is_in_place
                            ? out
                            : SpacedRows(ctx(), *period.residual, tokens, layout.residual).view();
        }
        in.Run(ctx(), &out);
        EXPECT_TRUE(results.Repeats(alone, &buffer_)) << "M = " << tokens << ", " << layout.name;
      }
    }
  }

 private:
  std::string buffer_;
};
PHI_RUN_ON_EACH_BACKEND_WITH(LinearInvariance,
                             testing::Values(kFloat, DataType::FLOAT16, DataType::BFLOAT16));

TEST_P(LinearInvariance, WithABiasAndAResidual) {
  for (const char* activation : {"gelu", "swiglu"})
    ExpectSameBits(Typical(), PeriodOf(Typical(), activation));
}

TEST_P(LinearInvariance, WithNeither) {
  for (const char* activation : {"", "geglu_tanh"}) {
    const LinearInputs period = PeriodOf(Typical(), activation);
    ExpectSameBits(Typical(), {period.x, period.weight, none, none, activation});
  }
}

// Rounding to 16 bits hides nearly every change in a sum's last bit, and these results show it.
TEST_P(LinearInvariance, OfFloat32Results) {
  Layer layer = Typical();
  if (backend() == Backend::GPU) layer = {1000, 1000, {8, 9, 300, 600, 1100, 2100}};
  for (const char* activation : {"", "relu", "silu", "gelu", "gelu_tanh", "swiglu", "geglu_tanh"}) {
    LinearInputs period = PeriodOf(layer, activation);
    period.out_dtype = kFloat;
    if (HasGates(activation)) period.residual = RandomTensor(kFloat, {kPeriod, layer.outputs}, 5);
    ExpectSameBits(layer, period);
  }
}

using LinearInvarianceOnGpu = LinearInvariance;
INSTANTIATE_TEST_SUITE_P(, LinearInvarianceOnGpu,
                         testing::Combine(testing::Values(Backend::GPU),
                                          testing::Values(kFloat, DataType::FLOAT16,
                                                          DataType::BFLOAT16)),
                         [](const auto& info) { return Sprintf("%s", std::get<1>(info.param)); });

TEST_P(LinearInvarianceOnGpu, OfAwkwardLayers) {
  for (const Layer& layer : AwkwardLayers()) {
    for (const char* activation : {"", "swiglu"})
      ExpectSameBits(layer, PeriodOf(layer, activation));
  }
}

}  // namespace
}  // namespace phi::test
