#include <cmath>
#include <vector>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

constexpr int64_t kVocabulary = 128256;
// Mild, since the same logits are penalised again at every launch.
constexpr float kRepetition = 1.001F, kPresence = 0.01F, kFrequency = 0.002F;

// The first half of a history is the prompt.
class PenaltyWorkload final : public Workload {
 public:
  PenaltyWorkload(const GPUContext& ctx, int64_t rows, int32_t length, bool is_like_text,
                  int copies)
      : ctx_(ctx), rows_(rows), length_(length), copies_(copies) {
    lengths_ = PerRow(length);
    prompt_lens_ = PerRow(length / 2);
    repetition_ = PerRow(kRepetition);
    presence_ = PerRow(kPresence);
    frequency_ = PerRow(kFrequency);
    uint64_t drawn = 0;
    std::vector<int32_t> tokens(rows * length);
    for (Tensors& copy : copies_) {
      for (int32_t& id : tokens) {
        // By Zipf's law, or else evenly.
        const double share = SeededShare(drawn++);
        id =
            static_cast<int32_t>(is_like_text ? std::pow(kVocabulary, share) : share * kVocabulary);
      }
      copy = {MakeNoise(ctx, {DataType::FLOAT32, {rows, kVocabulary}}),
              Upload(ctx, tokens, {rows, length})};
    }
  }

  void Run(int copy) override {
    Tensors& t = copies_[copy];
    op_(ctx_, {t.logits, t.tokens, lengths_, prompt_lens_, repetition_, presence_, frequency_}, {},
        {&t.logits});
  }

  // The last row, before and after one more run.
  void Check() override {
    HostTensors host;
    host.Add(ctx_, copies_[0].tokens.Slice(rows_ - 1, rows_));
    host.Add(ctx_, copies_[0].logits.Slice(rows_ - 1, rows_));
    Run(0);
    host.Add(ctx_, copies_[0].logits.Slice(rows_ - 1, rows_));
    std::vector<int> seen(kVocabulary), said(kVocabulary);
    for (int i = 0; i < length_; ++i) ++(i < length_ / 2 ? seen : said)[host[0].data<int32_t>()[i]];
    for (int64_t id = 0; id < kVocabulary; ++id) {
      double logit = host.At(1, id);
      if (seen[id] + said[id] > 0) logit *= logit > 0 ? 1.0 / kRepetition : kRepetition;
      if (said[id] > 0) logit -= kPresence + said[id] * double{kFrequency};
      CheckClose(host.At(2, id), logit, DataType::FLOAT32, 1);
    }
  }

 private:
  struct Tensors {
    DenseTensor logits, tokens;
  };

  template <typename T>
  DenseTensor PerRow(T value) const {
    return Upload(ctx_, std::vector<T>(rows_, value), {rows_});
  }

  const GPUContext& ctx_;
  const Op op_ = FindOp("penalize_logits");
  int64_t rows_;
  int32_t length_;
  DenseTensor lengths_, prompt_lens_, repetition_, presence_, frequency_;
  std::vector<Tensors> copies_;
};

void Add(int64_t rows, int32_t length, bool is_like_text) {
  // The bytes are the logits', so that there are as many copies as the samplers have.
  AllCases().push_back({Sprintf("penalize_logits/float32/L=%d,%s/%dx%d", length,
                                is_like_text ? "Zipf" : "even", rows, kVocabulary),
                        rows * kVocabulary * sizeof(float), [=](const GPUContext& ctx, int copies) {
                          return std::make_unique<PenaltyWorkload>(ctx, rows, length, is_like_text,
                                                                   copies);
                        }});
}

[[maybe_unused]] const bool kAdded = [] {
  for (const int32_t length : {128, 2048, 16384, 131072}) {
    for (const bool is_like_text : {true, false}) {
      for (const int64_t rows : {1, 8, 64, 256}) Add(rows, length, is_like_text);
    }
  }
  return true;
}();

}  // namespace
}  // namespace phi::bench
