#include "phi/funcs/bert_functors.h"
#include "phi/funcs/norm/normalize.h"

namespace phi::funcs::detail {
namespace {

// Checks what both functors take, and calls run(affine), whose type tells it T.
template <typename Run>
void WithAffine(const ArgumentChecks& check, DataType dtype, const RawAffine& raw, float eps,
                bool is_empty, std::initializer_list<const void*> data, Run run) {
  check.Dtype("T", dtype, norm::kNormDataTypes);
  check.Dtype("the weights' type", raw.dtype, {dtype, DataType::FLOAT32});
  norm::CheckEpsilon(check, eps);
  if (is_empty) return;
  check.That(raw.scale != nullptr && raw.bias != nullptr &&
                 std::count(data.begin(), data.end(), nullptr) == 0,
             "no pointer may be null, but one is");
  const auto run_as = [&](auto zero) {
    run(zero, norm::Affine<decltype(zero)>{{raw.scale, raw.dtype}, {raw.bias, raw.dtype}});
  };
  if (dtype == DataType::FLOAT32) return run_as(float{});
  dtype == DataType::FLOAT16 ? run_as(float16{}) : run_as(bfloat16{});
}

}  // namespace

void SkipLayerNorm(DataType dtype, int num, int hidden, const void* input1, const void* input2,
                   const RawAffine& raw, void* output, float eps, gpuStream_t stream) {
  const ArgumentChecks check("SkipLayerNormFunctor");
  check.That(num >= 0 && hidden > 0 && num % hidden == 0,
             "num must be a whole number of rows of hidden, but they are %d and %d", num, hidden);
  WithAffine(check, dtype, raw, eps, num == 0, {input1, input2, output},
             [&](auto zero, const auto& affine) {
               using T = decltype(zero);
               const RowLayout layout{hidden};
               norm::Normalize(
                   LaunchTarget(stream),
                   norm::ResidualNorm<T>{norm::Kind::kLayer,
                                         {num / hidden, hidden},
                                         eps,
                                         {{static_cast<const T*>(input1), layout},
                                          {static_cast<const T*>(input2), layout}},
                                         {affine, {}, {static_cast<T*>(output), layout}}});
             });
}

void EmbEltwiseLayerNorm(DataType dtype, int batch, int seq_len, int hidden, const int64_t* ids,
                         const RawAffine& raw, const int64_t* embs, void* output, float eps,
                         int input_num, gpuStream_t stream) {
  const ArgumentChecks check("EmbEltwiseLayerNormFunctor");
  check.That(batch >= 0 && seq_len >= 0 && hidden > 0 && input_num > 0,
             "batch and seq_len must not be negative, and hidden and input_num must be positive, "
             "but they are %d, %d, %d and %d",
             batch, seq_len, hidden, input_num);
  const int64_t tokens = int64_t{batch} * seq_len;
  WithAffine(
      check, dtype, raw, eps, tokens == 0, {ids, embs, output}, [&](auto zero, const auto& affine) {
        using T = decltype(zero);
        norm::EmbeddingLoader<T> loader{input_num, hidden};
        loader.table_addresses = reinterpret_cast<const T* const*>(embs);
        loader.id_addresses = reinterpret_cast<const norm::IdWord* const*>(ids);
        norm::Normalize(LaunchTarget(stream),
                        norm::EmbeddingNorm<T>{norm::Kind::kLayer,
                                               {tokens, hidden},
                                               eps,
                                               loader,
                                               {affine, {static_cast<T*>(output), {hidden}}}});
      });
}

}  // namespace phi::funcs::detail
