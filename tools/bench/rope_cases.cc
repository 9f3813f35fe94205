// The rotary ops, for 32 heads on 8 of size 128.
#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <random>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

constexpr DataType kDtype = DataType::BFLOAT16;
constexpr int64_t kHeads = 32, kKeyHeads = 8, kSize = 128, kPageSize = 16, kPositions = 8192;
constexpr int64_t kAllHeads = kHeads + 2 * kKeyHeads;

// In place, on slices of a packed product, into shuffled slots.
class AppendWorkload final : public Workload {
 public:
  AppendWorkload(const GPUContext& ctx, int64_t tokens, bool has_norm, int copies)
      : ctx_(ctx),
        tokens_(tokens),
        positions_(MakeNoise(ctx, {DataType::INT32, {tokens}, kPositions})),
        // Small, or repeated turns in place would grow without bound.
        table_(MakeNoise(ctx, {DataType::FLOAT32, {kPositions, kSize}, 0, 0, 0, 0.5F})) {
    const int64_t pages = tokens / kPageSize + 64;
    std::vector<int32_t> slots(pages * kPageSize);
    std::iota(slots.begin(), slots.end(), 0);
    std::shuffle(slots.begin(), slots.end(), std::mt19937(slots.size()));
    last_slot_ = slots[tokens - 1];
    slots_ = Upload(ctx, slots, {tokens});
    if (has_norm) weight_ = MakeNoise(ctx, {kDtype, {kSize}});
    for (int copy = 0; copy < copies; ++copy) {
      Tensors& t = copies_.emplace_back();
      t.packed = MakeNoise(ctx, {kDtype, {tokens, kAllHeads, kSize}});
      t.q = Narrow(t.packed, 1, 0, kHeads);
      t.k = Narrow(t.packed, 1, kHeads, kHeads + kKeyHeads);
      t.v = Narrow(t.packed, 1, kHeads + kKeyHeads, kAllHeads);
      for (DenseTensor* cache : {&t.k_cache, &t.v_cache})
        *cache = MakeNoise(ctx, {kDtype, {pages, kPageSize, kKeyHeads, kSize}});
    }
  }

  void Run(int copy) override {
    static const Op append = FindOp("rope_cache_append");
    Tensors& t = copies_[copy];
    append(ctx_,
           {t.q, t.k, t.v, positions_, table_, slots_, t.k_cache, t.v_cache, weight_, weight_}, {},
           {&t.q, &t.k_cache, &t.v_cache});
  }

  // The last token's first key head.
  void Check() override {
    enum : uint8_t { kPacked, kPositionIds, kTable, kCache, kWeight };
    HostTensors host;
    for (const DenseTensor& tensor :
         {copies_[0].packed.Slice(tokens_ - 1, tokens_), positions_, table_, copies_[0].k_cache,
          weight_ ? *weight_ : DenseTensor()})
      host.Add(ctx_, tensor);
    std::vector<double> key(kSize);
    for (int64_t i = 0; i < kSize; ++i) key[i] = host.At(kPacked, kHeads * kSize + i);
    const double rms =
        std::sqrt(std::inner_product(key.begin(), key.end(), key.begin(), 0.0) / kSize);
    for (int64_t i = 0; weight_ && i < kSize; ++i) key[i] *= host.At(kWeight, i) / rms;
    const int64_t row = static_cast<int64_t>(host.At(kPositionIds, tokens_ - 1)) * kSize,
                  half = kSize / 2;
    for (int64_t i = 0; i < half; ++i) {
      CheckClose(
          host.At(kCache, last_slot_ * kKeyHeads * kSize + i),
          key[i] * host.At(kTable, row + i) - key[half + i] * host.At(kTable, row + half + i),
          kDtype, 1);
    }
  }

 private:
  struct Tensors {
    DenseTensor packed, q, k, v, k_cache, v_cache;
  };

  GPUContext ctx_;
  int64_t tokens_;
  int64_t last_slot_;
  DenseTensor positions_, table_, slots_;
  optional<DenseTensor> weight_;
  std::deque<Tensors> copies_;
};

void AddAppend(int64_t tokens, bool has_norm) {
  AllCases().push_back(
      {Sprintf("rope_cache_append/%s/%d", has_norm ? "with-norm" : "plain", tokens),
       tokens * kSize * (2 * kAllHeads * SizeOf(kDtype) + sizeof(float)),
       [=](const GPUContext& ctx, int copies) {
         return std::make_unique<AppendWorkload>(ctx, tokens, has_norm, copies);
       }});
}

void AddRotation(int64_t tokens) {
  const Noise table{kDtype, {tokens, kSize}};
  const auto check = [](const HostTensors& inputs, const HostTensors& outputs) {
    for (const int64_t i : SampleIndices(inputs[0].numel())) {
      const int64_t at = i / (kHeads * kSize) * kSize + i % kSize;
      const double partner = inputs.At(0, i ^ kSize / 2) * (i % kSize < kSize / 2 ? -1 : 1);
      CheckClose(outputs.At(0, i), inputs.At(0, i) * inputs.At(3, at) + partner * inputs.At(2, at),
                 kDtype, 1);
    }
  };
  AddCase({"fused_rotary_position_embedding",
           Sprintf("plain/%d", tokens),
           {{{kDtype, {1, tokens, kHeads, kSize}}},
            {{kDtype, {1, tokens, kKeyHeads, kSize}}},
            {},
            {table},
            {table}},
           {false},
           check,
           2});
}

[[maybe_unused]] const bool kAdded = [] {
  for (const int64_t tokens : {1, 64, 8192}) {
    for (const bool has_norm : {false, true}) AddAppend(tokens, has_norm);
    AddRotation(tokens);
  }
  return true;
}();

}  // namespace
}  // namespace phi::bench
