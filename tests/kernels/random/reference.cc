#include "tests/kernels/random/reference.h"

#include <cmath>

#include "tests/support/rounding.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

// Field `index` of the stream, cut into fields of `bits` bits.
uint64_t Field(kps::RandomStream stream, int bits, int64_t index) {
  const kps::Bits128 block = stream.Block(index / (128 / bits));
  const int at = index % (128 / bits) * bits;
  return (at < 64 ? block.low : block.high) << (64 - bits - at % 64) >> (64 - bits);
}

}  // namespace

testing::AssertionResult IsUniformFill(const DenseTensor& actual, kps::RandomStream stream,
                                       double min, double max, const Diagonal& diagonal) {
  const int bits = 8 * SizeOf(actual.dtype());
  const double largest = std::max(std::abs(min), std::abs(max));
  const std::vector<double> values = AsDoubles(actual);
  std::vector<double> expected, slack;
  for (int64_t i = 0; i < actual.numel(); ++i) {
    if (i % diagonal.stride == 0 && i / diagonal.stride < diagonal.count) {
      expected.push_back(diagonal.value);
      slack.push_back(0);
      continue;
    }
    if (!(values[i] >= min && values[i] < max)) {
      return testing::AssertionFailure() << "element " << i << " is out of range: " << values[i];
    }
    const double u = std::ldexp(static_cast<double>(Field(stream, bits, i)) + 0.5, -bits);
    expected.push_back(min + u * (max - min));
    // Next to a bound, clamping may move a value by one step.
    const double step = EpsilonOf(actual.dtype()) * largest;
    const bool is_at_end = expected[i] < min + step || expected[i] > max - step;
    slack.push_back(4 * WorkingEpsilonOf(actual.dtype()) * largest + (is_at_end ? step : 0));
  }
  return RoundsFrom(actual, expected, slack);
}

testing::AssertionResult IsGaussianFill(const DenseTensor& actual, kps::RandomStream stream,
                                        double mean, double std, int64_t first) {
  const int width = SizeOf(actual.dtype());
  std::vector<double> expected, slack;
  for (int64_t i = first; i < first + actual.numel(); ++i) {
    const int bits = width == 8 ? 64 : 32;
    const uint64_t radial = Field(stream, bits, width == 2 ? i / 2 : i / 2 * 2);
    const uint64_t angular =
        width == 2 ? radial * 0x9e3779b9 % (uint64_t{1} << 32) : Field(stream, bits, i / 2 * 2 + 1);
    const double u = width == 8 ? (static_cast<double>(radial >> 11) + 0.5) * 0x1p-53
                                : (static_cast<double>(radial) + 0.5) * 0x1p-32;
    const double radius = std::sqrt(-2 * std::log(u));
    const double angle = 2 * M_PI * std::ldexp(static_cast<double>(angular), -bits);
    expected.push_back(mean + std * radius * (i % 2 == 0 ? std::cos(angle) : std::sin(angle)));
    // The GPU's sine and logarithm are good to about 2^-21. For 16-bit types, the second of those
    // errors is magnified in a small radius.
    const double magnified = width == 2 ? 1 / (radius + 1e-3) : 0;
    slack.push_back(8 * WorkingEpsilonOf(actual.dtype()) *
                    (std::abs(mean) + std * (2 + radius + magnified)));
  }
  return RoundsFrom(actual, expected, slack);
}

}  // namespace phi::test
