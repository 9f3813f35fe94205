#include <algorithm>
#include <functional>
#include <vector>

#include "kernels/sampling/common/serial_pool.h"
#include "kernels/sampling/logits/sample_logits_call.h"

namespace phi::sampling {
namespace {

// The tokens with mass among the first `k` precede it.
template <typename T>
Token TopKCut(const T* row, int size, size_t k, Token massless) {
  std::vector<uint64_t> keys;
  for (int index = 0; index < size; ++index) {
    const Token token{row[index], index};
    if (token.Precedes(massless)) keys.push_back(token.Key());
  }
  if (keys.size() <= k) return massless;
  std::nth_element(keys.begin(), keys.begin() + k, keys.end(), std::greater<>());
  return Token::FromKey(keys[k]);
}

template <typename T>
void SampleRow(const LogitsCall<T>& call, int64_t index) {
  const T* raw = call.x[index];
  const int size = call.x.vocabulary;
  std::vector<T> masked;
  if (call.allowed != nullptr) {
    const auto mask = call.template MaskOf<kps::BitMask>(index);
    masked.resize(size);
    for (int i = 0; i < size; ++i) masked[i] = mask.Has(i) ? raw[i] : T(NAN);
  }
  const T* row = masked.empty() ? raw : masked.data();

  const LogitRule rule = call.RuleOf(index);
  const Token best = BestOf(row, size);
  if (!rule.IsUsable() || !(best.value > -INFINITY)) return call.WriteUnusable(index);

  Token token = best;
  if (!rule.KeepsOnlyTheBest() && best.value < INFINITY) {
    Token cut = rule.MasslessCut(best.value);
    if (rule.top_k > 0) cut = TopKCut(row, size, rule.top_k, cut);
    SerialPool pool(row, size, rule.Weights(best.value), cut);
    token =
        DrawFromLogits(pool, cut, rule, best.value, call.RandomnessOf(index, call.random.stream));
  }
  if (call.logprobs == nullptr) return call.Write(index, token.index, 0);
  const SerialLogSoftmax log_softmax(raw, size, row == raw ? best.value : BestOf(raw, size).value);
  call.Write(index, token.index, log_softmax(token.value));
}

}  // namespace

template <typename T>
void SampleRows(const CPUContext& /*ctx*/, const LogitsCall<T>& call) {
  for (int64_t row = 0; row < call.x.count; ++row) SampleRow(call, row);
}

template void SampleRows(const CPUContext&, const LogitsCall<float>&);
template void SampleRows(const CPUContext&, const LogitsCall<float16>&);
template void SampleRows(const CPUContext&, const LogitsCall<bfloat16>&);

}  // namespace phi::sampling
