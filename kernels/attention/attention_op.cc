#include <cmath>

#include "kernels/attention/flash_call.h"
#include "phi/core/argument_checks.h"
#include "phi/core/op_registry.h"
#include "phi/funcs/matrix_product.h"
#include "phi/funcs/narrow_indices.h"
#include "phi/kernels/attention_kernel.h"

namespace phi {
namespace {

// [sequences, heads, queries, keys]
using ScoreShape = DDim;

class AttentionChecks : public ArgumentChecks {
 public:
  AttentionChecks(const char* op, const char* name, const MetaTensor& first)
      : ArgumentChecks(op), dtype_(first.dtype()) {
    Dtype(name, first, kDataTypes<PHI_ATTENTION_TYPES>);
  }

  // The last two axes are the heads and their size.
  void Qkv(const MetaTensor& q, const MetaTensor& k, const MetaTensor& v, int rank) const {
    for (const auto& [name, tensor] : {std::pair{"q", &q}, {"k", &k}, {"v", &v}}) {
      Dtype(name, *tensor, {dtype_});
      Rank(name, *tensor, rank);
      ContiguousRows(name, *tensor);
      Tokens(name, tensor->dims()[rank - 3]);
    }
    That(v.dims() == k.dims(), "v must have k's shape %s, but has shape %s", k.dims(), v.dims());
    That(k.dims()[rank - 1] == q.dims()[rank - 1] && (rank == 3 || k.dims()[0] == q.dims()[0]),
         "k must have q's %shead size, but their shapes are %s and %s",
         rank == 3 ? "" : "batch and ", k.dims(), q.dims());
    const int64_t heads = q.dims()[rank - 2], key_heads = k.dims()[rank - 2];
    That(heads > 0 && key_heads > 0 && heads % key_heads == 0,
         "the heads of k must divide those of q, but they have %d and %d", key_heads, heads);
    HeadSize(q.dims()[rank - 1], attention::kMostHeadSize);
  }

  void HeadSize(int64_t size, int most) const {
    That(size >= 1 && size <= most, "the head size must be from 1 to %d, but is %d", most, size);
  }

  void Tokens(const char* name, int64_t count) const {
    That(count >= 0 && count <= attention::kMostTokens,
         "%s must count from 0 to 2^30 tokens, but counts %d", name, count);
  }

  void Scale(const char* name, float scale) const {
    That(std::isfinite(scale), "%s must be finite, but is %g", name, scale);
  }

  void Scores(const ScoreShape& scores, const char* bias_name, const MetaTensor& bias,
              bool may_be_bool) const {
    // A launch has a block for as few as 64 queries, and the log-sum-exps are padded to twice that.
    const double tiles =
        2 * std::max(std::ceil(static_cast<double>(scores[2]) / attention::kLseMultiple), 1.0);
    That(static_cast<double>(scores[0]) * static_cast<double>(scores[1]) * tiles <= INT32_MAX,
         "sequences x heads x queries / 128 must be below 2^30, but they are %d, %d and %d",
         scores[0], scores[1], scores[2]);
    if (!bias) return;
    const bool is_bool = may_be_bool && bias.dtype() == DataType::BOOL;
    That(is_bool || bias.dtype() == dtype_ || bias.dtype() == DataType::FLOAT32,
         "%s must be %s%s%s, but is %s", bias_name, dtype_,
         dtype_ == DataType::FLOAT32 ? "" : " or float32", may_be_bool ? " or bool" : "",
         bias.dtype());
    const int missing = scores.size() - bias.dims().size();
    bool broadcasts = missing >= 0;
    for (int axis = 0; broadcasts && axis < bias.dims().size(); ++axis)
      broadcasts = bias.dims()[axis] == 1 || bias.dims()[axis] == scores[missing + axis];
    That(broadcasts,
         "%s must broadcast to [batch, heads, queries, keys], which is %s, but has shape %s",
         bias_name, scores, bias.dims());
    ContiguousRows(bias_name, bias);
  }

  Output Out(MetaTensor* out, const DDim& dims) const {
    return StridedOutput("out", out, dtype_, dims);
  }

 private:
  DataType dtype_;
};

// What the two flash ops take alike.
struct FlashOptions {
  void Check(const AttentionChecks& check, const ScoreShape& scores, int64_t head_size) const {
    check.That(dropout >= 0 && dropout <= 1, "dropout must be in [0, 1], but is %g", dropout);
    check.That(dropout == 0 || is_test,
               "dropout must be 0 unless is_test is set, since libphi is for inference, but is %g",
               dropout);
    check.That(!return_softmax,
               "return_softmax must be false, since the probabilities never reach memory");
    attention::CheckWindowAndSoftCap(check, window, soft_cap);
    check.Scores(scores, "attn_mask", attn_mask, /*may_be_bool=*/true);
    // The paged kernels count a sequence's rows in 32 bits.
    const bool is_paged = window != 0 || soft_cap != 0 || head_size > attention::kMostDenseHeadSize;
    const int64_t queries =
        is_paged ? scores[2] : std::min<int64_t>(scores[2], attention::kFewQueries);
    check.That(queries * scores[1] <= INT32_MAX,
               "heads x queries must be below 2^31, but they are %d and %d", scores[1], scores[2]);
    // It has no effect, and stands where a caller would expect the mask.
    if (fixed_seed_offset) {
      check.That(
          fixed_seed_offset.dtype() == DataType::INT64 && fixed_seed_offset.dims() == DDim{2},
          "fixed_seed_offset must be int64 of shape [2], but is %s of shape %s; a mask goes "
          "in attn_mask",
          fixed_seed_offset.dtype(), fixed_seed_offset.dims());
    }
    check.Contiguous("fixed_seed_offset", fixed_seed_offset);
  }

  MetaTensor fixed_seed_offset;
  MetaTensor attn_mask;
  float dropout;
  bool return_softmax;
  bool is_test;
  int window;
  float soft_cap;
};

void SetFlashOutputs(const AttentionChecks& check, const MetaTensor& q, const ScoreShape& scores,
                     MetaTensor* out, MetaTensor* softmax_lse) {
  const int64_t padded =
      numeric::DivUp(scores[2], attention::kLseMultiple) * attention::kLseMultiple;
  check.SetOutputs(
      {check.Out(out, q.dims()),
       {"softmax_lse", softmax_lse, DataType::FLOAT32, {scores[0], scores[1], padded}}});
}

OpSchemaBuilder& WithSeedAndMask(OpSchemaBuilder& op) {
  return op.Input("fixed_seed_offset", "int64 [2]. For dropout, so it has no effect.")
      .Dtype(DataType::INT64)
      .Optional()
      .MayBeOnHost()
      .Input("attn_mask",
             "In q's dtype or float32, it is added to the scaled scores, and -inf hides a key. In "
             "bool, "
             "false does. It broadcasts to [B, N, Sq, Sk].")
      .DtypeVaries()
      .Optional();
}

OpSchemaBuilder& WithFlashOptions(OpSchemaBuilder& op) {
  // clang-format off
  return op.Attr("dropout", 0.0F, "Must be 0, unless is_test is set.")
      .Attr("causal", false, "Hides later keys, with the last query at the last key.")
      .Attr("return_softmax", false, "Must be false.")
      .Attr("is_test", false, "Turns dropout off.")
      .Attr("rng_name", "", "For dropout, so it has no effect.");
  // clang-format on
}

OpSchemaBuilder& WithWindowAndOutputs(OpSchemaBuilder& op) {
  // clang-format off
  return op.Attr("window", 0, "If not 0, a query sees no further back than this many keys, counting its own.")
      .Attr("soft_cap", 0.0F, "If not 0, a scaled score z becomes soft_cap * tanh(z / soft_cap), before attn_mask.")
      .Output("out", "Shaped like q. One that is supplied keeps its strides.")
      .Output("softmax", "For dropout, so it is never produced.").Optional()
      .Output("softmax_lse", "float32 [B, N, Sq rounded up to a multiple of 128]: each query's "
                             "log-sum-exp, and then zeros.").Dtype(DataType::FLOAT32).Optional()
      .Output("seed_offset", "For dropout, so it is never produced.").Optional().MayBeOnHost();
  // clang-format on
}

// The last two attributes are the window and the soft cap.
size_t FlashScratch(const KernelContext& call) {
  const DenseTensor& q = call.InputAt(0);
  const size_t last = call.AttrsSize() - 1;
  return VisitFloatType(q.dtype(), [&](auto zero) -> size_t {
    using T = std::conditional_t<sizeof(zero) == 2, float16, float>;  // only its size matters
    attention::FlashCall<T> flash(q, call.InputAt(1), call.OptionalInputAt(call.InputSlots() - 1),
                                  call.AttrAt<int>(last - 1), call.AttrAt<float>(last));
    const auto& ctx = call.GetDeviceContext<DeviceContext>();
    if (q.dims().size() != 3) return flash.ScratchBytes(ctx);
    flash.SetOffsets(call.InputAt(3), call.InputAt(4), call.AttrAt<int64_t>(0),
                     call.AttrAt<int64_t>(1));
    return funcs::NarrowingBytes({&call.InputAt(3), &call.InputAt(4)}) + flash.ScratchBytes(ctx);
  });
}

size_t ProjectionScratch(const KernelContext& call) {
  const DenseTensor& input = call.InputAt(0);
  return attention::ProjectionBytes(input.dims()[0] * input.dims()[1], call.InputAt(1).dims()[2],
                                    input.dtype()) +
         funcs::MultiplyScratchBytes(call.GetDeviceContext<DeviceContext>());
}

}  // namespace

void FlashAttnWithOptionsInferMeta(const MetaTensor& q, const MetaTensor& k, const MetaTensor& v,
                                   const MetaTensor& fixed_seed_offset, const MetaTensor& attn_mask,
                                   float dropout, bool /*causal*/, bool return_softmax,
                                   bool is_test, const std::string& /*rng_name*/, float scale,
                                   int window, float soft_cap, MetaTensor* out,
                                   MetaTensor* /*softmax*/, MetaTensor* softmax_lse,
                                   MetaTensor* /*seed_offset*/) {
  const AttentionChecks check("flash_attn", "q", q);
  check.Qkv(q, k, v, 4);
  check.Scale("scale", scale);
  const ScoreShape scores{q.dims()[0], q.dims()[2], q.dims()[1], k.dims()[1]};
  FlashOptions{fixed_seed_offset, attn_mask, dropout, return_softmax, is_test, window, soft_cap}
      .Check(check, scores, q.dims()[3]);
  SetFlashOutputs(check, q, scores, out, softmax_lse);
}

void FlashAttnInferMeta(const MetaTensor& q, const MetaTensor& k, const MetaTensor& v,
                        const MetaTensor& fixed_seed_offset, const MetaTensor& attn_mask,
                        float dropout, bool causal, bool return_softmax, bool is_test,
                        const std::string& rng_name, MetaTensor* out, MetaTensor* softmax,
                        MetaTensor* softmax_lse, MetaTensor* seed_offset) {
  FlashAttnWithOptionsInferMeta(q, k, v, fixed_seed_offset, attn_mask, dropout, causal,
                                return_softmax, is_test, rng_name, 0, 0, 0, out, softmax,
                                softmax_lse, seed_offset);
}

void FlashAttnUnpaddedWithOptionsInferMeta(
    const MetaTensor& q, const MetaTensor& k, const MetaTensor& v, const MetaTensor& cu_seqlens_q,
    const MetaTensor& cu_seqlens_k, const MetaTensor& fixed_seed_offset,
    const MetaTensor& attn_mask, int64_t max_seqlen_q, int64_t max_seqlen_k, float scale,
    float dropout, bool /*causal*/, bool return_softmax, bool is_test,
    const std::string& /*rng_name*/, int window, float soft_cap, MetaTensor* out,
    MetaTensor* /*softmax*/, MetaTensor* softmax_lse, MetaTensor* /*seed_offset*/) {
  const AttentionChecks check("flash_attn_unpadded", "q", q);
  check.Qkv(q, k, v, 3);
  for (const auto& [name, offsets] :
       {std::pair{"cu_seqlens_q", &cu_seqlens_q}, {"cu_seqlens_k", &cu_seqlens_k}}) {
    check.Dtype(name, *offsets, {DataType::INT32, DataType::INT64});
    check.Rank(name, *offsets, 1);
    check.Contiguous(name, *offsets);
  }
  check.That(cu_seqlens_q.numel() > 0 && cu_seqlens_k.numel() == cu_seqlens_q.numel(),
             "cu_seqlens_q and cu_seqlens_k must each have batch + 1 offsets, but have %d and %d",
             cu_seqlens_q.numel(), cu_seqlens_k.numel());
  check.Tokens("max_seqlen_q", max_seqlen_q);
  check.Tokens("max_seqlen_k", max_seqlen_k);
  check.Scale("scale", scale);
  const ScoreShape scores{cu_seqlens_q.numel() - 1, q.dims()[1], max_seqlen_q, max_seqlen_k};
  FlashOptions{fixed_seed_offset, attn_mask, dropout, return_softmax, is_test, window, soft_cap}
      .Check(check, scores, q.dims()[2]);
  SetFlashOutputs(check, q, scores, out, softmax_lse);
}

void FlashAttnUnpaddedInferMeta(const MetaTensor& q, const MetaTensor& k, const MetaTensor& v,
                                const MetaTensor& cu_seqlens_q, const MetaTensor& cu_seqlens_k,
                                const MetaTensor& fixed_seed_offset, const MetaTensor& attn_mask,
                                int64_t max_seqlen_q, int64_t max_seqlen_k, float scale,
                                float dropout, bool causal, bool return_softmax, bool is_test,
                                const std::string& rng_name, MetaTensor* out, MetaTensor* softmax,
                                MetaTensor* softmax_lse, MetaTensor* seed_offset) {
  FlashAttnUnpaddedWithOptionsInferMeta(q, k, v, cu_seqlens_q, cu_seqlens_k, fixed_seed_offset,
                                        attn_mask, max_seqlen_q, max_seqlen_k, scale, dropout,
                                        causal, return_softmax, is_test, rng_name, 0, 0, out,
                                        softmax, softmax_lse, seed_offset);
}

void MultiheadMatmulInferMeta(const MetaTensor& input, const MetaTensor& w, const MetaTensor& bias,
                              const MetaTensor& bias_qk, bool transpose_q, bool transpose_k,
                              bool transpose_v, float alpha, int head_number, MetaTensor* out) {
  const AttentionChecks check("multihead_matmul", "input", input);
  check.Rank("input", input, 3);
  check.Rank("w", w, 3);
  for (const auto& [name, tensor] : {std::pair{"input", &input}, {"w", &w}, {"bias", &bias}}) {
    check.Dtype(name, *tensor, {input.dtype()});
    check.Contiguous(name, *tensor);
  }
  const int64_t batch = input.dims()[0], length = input.dims()[1], width = w.dims()[2];
  check.Tokens("input", length);
  check.That(w.dims()[0] == input.dims()[2] && w.dims()[1] == 3,
             "w must have shape [%d, 3, heads x size] for input of shape %s, but has shape %s",
             input.dims()[2], input.dims(), w.dims());
  check.That(std::max(w.dims()[0], 3 * width) <= funcs::kMostMatrixExtent,
             "w must have fewer than 2^31 rows and columns, but has shape %s", w.dims());
  check.That(bias.numel() == 3 * width, "bias must have shape [3, %d], but has shape %s", width,
             bias.dims());
  check.That(!transpose_q && transpose_k && !transpose_v,
             "transpose_q, transpose_k and transpose_v must be false, true and false, but are %s, "
             "%s and %s",
             transpose_q, transpose_k, transpose_v);
  check.That(head_number > 0 && width % head_number == 0,
             "head_number must divide w's %d columns, but is %d", width, head_number);
  check.HeadSize(width / head_number, attention::kMostDenseHeadSize);
  check.Scale("alpha", VisitFloatType(input.dtype(), [&](auto zero) {
                return static_cast<float>(static_cast<decltype(zero)>(alpha));
              }));
  check.Scores({batch, head_number, length, length}, "bias_qk", bias_qk, /*may_be_bool=*/false);
  check.SetOutputs({check.Out(out, {batch, length, width})});
}

}  // namespace phi

// clang-format off
PD_REGISTER_OP(flash_attn)
    .Doc("softmax(scale q . k + attn_mask) . v for each head, in one pass. A query with no key "
         "above -inf gives zeros.")
    .Input("q", "[B, Sq, N, H], with H up to 256. All but the last axis may have any stride.")
    .Input("k", "[B, Sk, Nk, H], strided like q. Nk divides N, and neighbouring heads of q share one.")
    .Input("v", "Shaped like k.")
    .With(phi::WithSeedAndMask).With(phi::WithFlashOptions)
    .Attr("scale", 0.0F, "Multiplies the scores. 0 stands for 1 / sqrt(H).")
    .With(phi::WithWindowAndOutputs)
    .InferMeta<phi::FlashAttnWithOptionsInferMeta>().Workspace(phi::FlashScratch);

PD_REGISTER_OP(flash_attn_unpadded)
    .Doc("flash_attn for B sequences laid end to end. Tokens before the first offset or after the "
         "last give zeros. Offsets that run backwards, out of range or further apart than the "
         "longest length are clamped, with a data fault.")
    .Input("q", "[tokens, N, H]. All but the last axis may have any stride.")
    .Input("k", "[key tokens, Nk, H].")
    .Input("v", "Shaped like k.")
    .Input("cu_seqlens_q", "int32 or int64 [B + 1]: where each sequence of q starts, and the last one ends.").Dtype(phi::DataType::INT32)
    .Input("cu_seqlens_k", "The same for k and v.").Dtype(phi::DataType::INT32)
    .With(phi::WithSeedAndMask)
    .RequiredAttr<int64_t>("max_seqlen_q", "Sq: no sequence of q is longer.")
    .RequiredAttr<int64_t>("max_seqlen_k", "Sk: no sequence of k is longer.")
    .RequiredAttr<float>("scale", "Multiplies the scores; usually 1 / sqrt(H).")
    .With(phi::WithFlashOptions).With(phi::WithWindowAndOutputs)
    .InferMeta<phi::FlashAttnUnpaddedWithOptionsInferMeta>().Workspace(phi::FlashScratch);

PD_REGISTER_OP(multihead_matmul)
    .Doc("Projects input to Q, K and V, and then gives softmax(alpha Q . K + bias_qk) . V for each "
         "head. On the GPU it needs cuBLASLt.")
    .Input("input", "[B, S, D].")
    .Input("w", "[D, 3, N * H], for Q, K and V, with H up to 128.")
    .Input("bias", "[3, N * H].")
    .Input("bias_qk", "In input's dtype or float32, it is added to the scaled scores. It broadcasts to [B, N, S, S].").DtypeVaries().Optional()
    .Attr("transpose_q", false, "Must be false.")
    .Attr("transpose_k", true, "Must be true.")
    .Attr("transpose_v", false, "Must be false.")
    .Attr("alpha", 1.0F, "Rounded to input's dtype, it multiplies the scores; usually 1 / sqrt(H).")
    .Attr("head_number", 1, "N.")
    .Output("out", "[B, S, N * H]. One that is supplied keeps its strides.")
    .InferMeta<phi::MultiheadMatmulInferMeta>().Workspace(phi::ProjectionScratch);
// clang-format on
