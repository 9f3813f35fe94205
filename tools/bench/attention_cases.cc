// Attention on Q, K and V as slices of one packed product, [B, S, 3, N, H].
#include <cmath>
#include <deque>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

struct Setting {
  int64_t batch, length, heads, size;
  std::string mask;  // "no-bias", "key-bias", "full-bias", "causal" or "ragged"
  DataType dtype = DataType::FLOAT16;

  // Ragged lengths are spread evenly, from 16 up.
  std::vector<int32_t> Offsets() const {
    std::vector<int32_t> offsets = {0};
    for (int64_t b = 0; b < batch; ++b) {
      const int64_t count = mask == "ragged" ? 16 + (length - 16) * b / (batch - 1) : length;
      offsets.push_back(static_cast<int32_t>(offsets.back() + count));
    }
    return offsets;
  }
  DDim BiasDims() const {
    if (mask == "full-bias") return {batch, heads, length, length};
    return {mask == "key-bias" ? batch : 0, 1, 1, length};
  }
};

class AttentionWorkload final : public Workload {
 public:
  AttentionWorkload(const GPUContext& ctx, const Setting& setting, int copies)
      : ctx_(ctx), s_(setting), offsets_(setting.Offsets()) {
    const int64_t width = s_.heads * s_.size;
    starts_ = Upload(ctx, offsets_, {s_.batch + 1});
    DenseTensorMeta meta(s_.dtype, {s_.batch, s_.length, s_.heads, s_.size},
                         {s_.length * 3 * width, 3 * width, s_.size, 1});
    if (s_.mask == "ragged")
      meta = {s_.dtype, {offsets_.back(), s_.heads, s_.size}, {3 * width, s_.size, 1}};
    for (int copy = 0; copy < copies; ++copy) {
      Tensors& t = copies_.emplace_back();
      t.packed = MakeNoise(ctx, {s_.dtype, {offsets_.back() * int64_t{3}, width}});
      for (int i = 0; i < 3; ++i)
        t.qkv[i] = DenseTensor::Borrow(t.packed.Slice(i, i + 1).data(), ctx.GetPlace(), meta);
      if (s_.BiasDims()[0] > 0) t.bias = MakeNoise(ctx, {s_.dtype, s_.BiasDims()});
    }
  }

  void Run(int copy) override {
    static const Op padded = FindOp("flash_attn"), unpadded = FindOp("flash_attn_unpadded");
    auto& [packed, qkv, bias, out] = copies_[copy];
    if (s_.mask == "ragged") {
      unpadded(ctx_, {qkv[0], qkv[1], qkv[2], starts_, starts_},
               {s_.length, s_.length, static_cast<float>(1 / std::sqrt(s_.size))}, {&out});
    } else {
      padded(ctx_, {qkv[0], qkv[1], qkv[2], std::nullopt, bias}, {0.0F, s_.mask == "causal"},
             {&out});
    }
  }

  void Check() override {
    HostTensors host;
    host.Add(ctx_, copies_[0].packed);
    host.Add(ctx_, copies_[0].out);
    host.Add(ctx_, copies_[0].bias ? *copies_[0].bias : DenseTensor());
    for (int64_t b = s_.batch - 1; b >= 0; b -= s_.batch / 5 + 1) {
      const int64_t query = (offsets_[b + 1] - offsets_[b] - 1) * (b + 1) / s_.batch;
      CheckQuery(host, b, query, b % s_.heads);
    }
  }

 private:
  struct Tensors {
    DenseTensor packed;
    DenseTensor qkv[3];
    optional<DenseTensor> bias;
    DenseTensor out;
  };

  void CheckQuery(const HostTensors& host, int64_t b, int64_t query, int64_t head) const {
    const auto at = [&](int which, int64_t token, int64_t i) {
      return host.At(0, (((offsets_[b] + token) * 3 + which) * s_.heads + head) * s_.size + i);
    };
    const int64_t bias_row = s_.mask == "full-bias" ? (b * s_.heads + head) * s_.length + query : b;
    const int64_t keys = s_.mask == "causal" ? query + 1 : offsets_[b + 1] - offsets_[b];
    std::vector<double> sums(s_.size);
    double total = 0;
    for (int64_t key = 0; key < keys; ++key) {
      double score = copies_[0].bias ? host.At(2, bias_row * s_.length + key) : 0;
      for (int64_t i = 0; i < s_.size; ++i)
        score += at(0, query, i) * at(1, key, i) / std::sqrt(s_.size);
      total += std::exp(score);
      for (int64_t i = 0; i < s_.size; ++i) sums[i] += std::exp(score) * at(2, key, i);
    }
    const int64_t row = ((offsets_[b] + query) * s_.heads + head) * s_.size;
    for (int64_t i = 0; i < s_.size; ++i)
      CheckClose(host.At(1, row + i), sums[i] / total, s_.dtype, 1.5);
  }

  GPUContext ctx_;
  Setting s_;
  std::vector<int32_t> offsets_;
  DenseTensor starts_;
  std::deque<Tensors> copies_;
};

void Add(const Setting& s) {
  const int64_t elements = 4 * s.heads * s.size * s.Offsets().back() + product(s.BiasDims());
  AllCases().push_back({Sprintf("flash_attn/%s/%s/%s", s.dtype,
                                ShapeName({s.batch, s.length, s.heads, s.size}), s.mask),
                        elements * SizeOf(s.dtype), [s](const GPUContext& ctx, int copies) {
                          return std::make_unique<AttentionWorkload>(ctx, s, copies);
                        }});
}

[[maybe_unused]] const bool kAdded = [] {
  for (const DDim& d :
       {DDim{1, 128, 12, 64}, DDim{32, 128, 12, 64}, DDim{32, 333, 12, 64}, DDim{32, 384, 16, 64},
        DDim{64, 512, 12, 64}, DDim{64, 256, 12, 32}, DDim{4, 4096, 16, 128}}) {
    for (const char* mask : {"key-bias", "full-bias", "no-bias"}) {
      if (d[1] <= 512 || mask != std::string("full-bias")) Add({d[0], d[1], d[2], d[3], mask});
    }
  }
  Add({4, 4096, 16, 128, "causal"});
  Add({64, 512, 12, 64, "ragged"});
  Add({32, 384, 12, 26, "key-bias"});
  for (const DataType dtype : {DataType::BFLOAT16, DataType::FLOAT32})
    Add({32, 384, 16, 64, "key-bias", dtype});
  return true;
}();

}  // namespace
}  // namespace phi::bench
