#pragma once

#include <vector>

#include "tests/kernels/sampling/logits_reference.h"
#include "tests/kernels/sampling/sampler.h"

namespace phi::test {

// As a row of `allowed`. The bits past the last token are set, and must be ignored.
inline std::vector<int32_t> PackBits(const std::vector<bool>& bits) {
  std::vector<int32_t> words((bits.size() + 31) / 32, -1);
  for (size_t i = 0; i < bits.size(); ++i)
    words[i / 32] ^= static_cast<int32_t>(bits[i] ? 0 : 1U << i % 32);
  return words;
}

// The arguments of one call of sample_logits, on a device.
class LogitSampler {
 public:
  // Row b has request b, counting round.
  LogitSampler(const DeviceContext& ctx, const std::vector<Row>& rows,
               const std::vector<Request>& requests, DataType dtype = DataType::FLOAT32,
               int64_t batch = 0)
      : logits(RowsOnDevice(ctx, rows, dtype, batch)), ctx_(ctx) {
    temperature = PerRow(requests, &Request::temperature);
    top_k = PerRow(requests, &Request::top_k);
    top_p = PerRow(requests, &Request::top_p);
    min_p = PerRow(requests, &Request::min_p);
  }

  // For every row.
  void Allow(const std::vector<bool>& bits) {
    const std::vector<int32_t> words = PackBits(bits);
    const auto count = static_cast<int64_t>(words.size());
    allowed = ToDevice(ctx_, HostTensor({1, count}, words));
    allowed->set_meta({DataType::INT32, {logits.dims()[0], count}, DDim{0, 1}});
  }

  void Launch(bool wants_logprobs = true) {
    FindOp("sample_logits")(ctx_,
                            {logits, temperature, top_k, top_p, min_p, seeds, offsets, allowed}, {},
                            {&ids, wants_logprobs ? &logprobs : nullptr});
  }
  std::vector<int64_t> Ids() const { return Download<int64_t>(ctx_, ids); }
  std::vector<float> Logprobs() const { return Download<float>(ctx_, logprobs); }

  std::vector<int64_t> Draw() {
    Launch();
    return Ids();
  }
  std::vector<int64_t> Draw(const std::vector<int64_t>& row_seeds,
                            const std::vector<int64_t>& row_offsets = {}) {
    seeds = OnDevice(row_seeds);
    if (!row_offsets.empty()) offsets = OnDevice(row_offsets);
    return Draw();
  }

  DenseTensor logits;
  optional<DenseTensor> temperature, top_k, top_p, min_p, seeds, offsets, allowed;
  DenseTensor ids, logprobs;

 private:
  template <typename T>
  DenseTensor OnDevice(const std::vector<T>& values) const {
    return ToDevice(ctx_, HostTensor({logits.dims()[0]}, values));
  }

  template <typename T>
  DenseTensor PerRow(const std::vector<Request>& requests, T Request::* setting) const {
    std::vector<T> values(logits.dims()[0]);
    for (size_t b = 0; b < values.size(); ++b) values[b] = requests[b % requests.size()].*setting;
    return OnDevice(values);
  }

  const DeviceContext& ctx_;
};

// One for each route through the kernel.
inline std::vector<Request> MixedRequests() {
  return {{0.8F, 50, 0.9F},
          {0.8F, 0, 0.9F},
          {0},
          {1.3F, 1000, 1, 0.001F},
          {1, 2},
          {0.7F, 0, 0.95F, 0.02F},
          {2, 3000, 0.5},
          {1},
          {1.5, 0, 0.1F},
          {3, 240, 0.3F},
          {1, 1}};
}

}  // namespace phi::test
