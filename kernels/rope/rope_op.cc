#include <cmath>
#include <tuple>
#include <utility>

#include "phi/core/op_registry.h"
#include "phi/funcs/paged_cache.h"
#include "phi/kernels/rope_kernel.h"

namespace phi {

void RopeCacheAppendInferMeta(const MetaTensor& q, const MetaTensor& k, const MetaTensor& v,
                              const MetaTensor& positions, const MetaTensor& cos_sin,
                              const MetaTensor& slots, const MetaTensor& k_cache,
                              const MetaTensor& v_cache, const MetaTensor& q_weight,
                              const MetaTensor& k_weight, const MetaTensor& k_scale,
                              const MetaTensor& v_scale, float epsilon, bool /*interleaved*/,
                              MetaTensor* q_out, MetaTensor* k_cache_out, MetaTensor* v_cache_out) {
  const ArgumentChecks check("rope_cache_append");
  funcs::CheckPagedCaches(check, q, k_cache, v_cache, k_scale, v_scale);
  const int64_t tokens = q.dims()[0], size = q.dims()[2];
  check.That(size % 2 == 0, "q must have an even head size, but has shape %s", q.dims());
  const DDim key_dims{tokens, k_cache.dims()[2], size};
  for (const auto& [name, tensor] : {std::pair{"k", &k}, {"v", &v}}) {
    check.Dtype(name, *tensor, {q.dtype()});
    check.That(tensor->dims() == key_dims,
               "%s must have shape %s, with q's tokens and the cache's heads, but has shape %s",
               name, key_dims, tensor->dims());
    check.ContiguousRows(name, *tensor);
  }
  for (const auto& [name, indices] : {std::pair{"positions", &positions}, {"slots", &slots}}) {
    check.Dtype(name, *indices, kDataTypes<int32_t, int64_t>);
    check.OnePerRow(name, *indices, tokens);
  }
  if (cos_sin) {
    check.Dtype("cos_sin", cos_sin, {DataType::FLOAT32});
    check.Rank("cos_sin", cos_sin, 2);
    check.Contiguous("cos_sin", cos_sin);
    const int64_t width = cos_sin.dims()[1];
    check.That(width >= 2 && width <= size && width % 2 == 0,
               "cos_sin must have an even width from 2 to the head size %d, but has shape %s", size,
               cos_sin.dims());
  }
  for (const auto& [name, weight] : {std::pair{"q_weight", &q_weight}, {"k_weight", &k_weight}}) {
    if (!*weight) continue;
    check.Dtype(name, *weight, {q.dtype()});
    check.That(weight->dims() == DDim{size}, "%s must have shape [%d], but has shape %s", name,
               size, weight->dims());
    check.Contiguous(name, *weight);
  }
  check.That(epsilon >= 0 && std::isfinite(epsilon),
             "epsilon must be finite and not negative, but is %g", epsilon);
  check.SetOutputs(
      {check.StridedOutput("q_out", q_out, q.dtype(), q.dims()),
       check.StridedOutput("k_cache_out", k_cache_out, k_cache.dtype(), k_cache.dims()),
       check.StridedOutput("v_cache_out", v_cache_out, v_cache.dtype(), v_cache.dims())});
}

void FusedRopeInferMeta(const MetaTensor& q, const MetaTensor& k, const MetaTensor& v,
                        const MetaTensor& sin, const MetaTensor& cos,
                        const MetaTensor& position_ids, bool use_neox_rotary_style, bool time_major,
                        float rotary_emb_base, MetaTensor* out_q, MetaTensor* out_k,
                        MetaTensor* out_v) {
  const ArgumentChecks check("fused_rotary_position_embedding");
  check.Dtype("q", q, kDataTypes<float, float16, bfloat16>);
  for (const auto& [name, tensor] : {std::pair{"q", &q}, {"k", &k}, {"v", &v}}) {
    if (!*tensor) continue;
    check.Dtype(name, *tensor, {q.dtype()});
    check.Rank(name, *tensor, 4);
    check.ContiguousRows(name, *tensor);
    DDim expected = q.dims();
    expected[2] = tensor->dims()[2];
    check.That(tensor->dims() == expected,
               "%s must have q's shape %s but for its heads, but has shape %s", name, q.dims(),
               tensor->dims());
  }
  const int64_t batch = q.dims()[time_major ? 1 : 0], length = q.dims()[time_major ? 0 : 1];
  const int64_t size = q.dims()[3];
  check.That(size % 2 == 0 && size >= 2 && size <= (1 << 30),
             "q must have an even head size from 2 to 2^30, but has shape %s", q.dims());

  check.That(!sin == !cos, "sin and cos must be given together, but %s is absent",
             sin ? "cos" : "sin");
  if (sin && cos) {
    for (const auto& [name, table] : {std::pair{"sin", &sin}, {"cos", &cos}}) {
      check.Dtype(name, *table, {q.dtype()});
      const int64_t rows = table->numel() / size;
      check.That(table->dims() == DDim{rows, size} || table->dims() == DDim{1, rows, 1, size},
                 "%s must have shape [P, %d] or [1, P, 1, %d], but has shape %s", name, size, size,
                 table->dims());
      check.That(position_ids || rows >= length,
                 "%s must have a row for each of the %d tokens, but has shape %s", name, length,
                 table->dims());
      check.Contiguous(name, *table);
    }
    check.That(cos.numel() == sin.numel(), "cos must have sin's shape %s, but has shape %s",
               sin.dims(), cos.dims());
  } else {
    check.That(use_neox_rotary_style,
               "use_neox_rotary_style must be true if sin and cos are absent");
    check.That(!position_ids, "position_ids must be absent if sin and cos are");
    check.That(rotary_emb_base > 0 && std::isfinite(rotary_emb_base),
               "rotary_emb_base must be positive and finite, but is %g", rotary_emb_base);
  }
  if (position_ids) {
    check.Dtype("position_ids", position_ids, {DataType::INT32, DataType::INT64});
    check.That(position_ids.dims() == DDim{batch, length},
               "position_ids must have shape [%d, %d], but has shape %s", batch, length,
               position_ids.dims());
    check.Contiguous("position_ids", position_ids);
  }
  const auto like = [&](const char* name, const MetaTensor& in, MetaTensor* out) {
    return check.StridedOutput(name, in ? out : nullptr, q.dtype(), in ? in.dims() : DDim());
  };
  check.SetOutputs({like("out_q", q, out_q), like("out_k", k, out_k), like("out_v", v, out_v)});
}

}  // namespace phi

// clang-format off
PD_REGISTER_OP(rope_cache_append)
    .Doc("Gives each head of q and k an optional RMS norm, turns it by its position, and writes k "
         "and v into a paged cache. It works in float32, and rounds once.")
    .Input("q", "[T, N, H], with H even and up to 256. All but the last axis may have any stride.")
    .Input("k", "[T, Nk, H], strided like q.")
    .Input("v", "Shaped like k.")
    .Input("positions", "int32 or int64 [T]: each token's row of cos_sin. One out of range counts as "
                        "padding, with a data fault.").DtypeVaries()
    .Input("cos_sin", "float32 [P, R]: R / 2 cosines, and then the sines. The first R elements of a "
                      "head turn. Without it, none does.").Dtype(phi::DataType::FLOAT32).Optional()
    .Input("slots", "int32 or int64 [T]: page * page size + place. A negative one marks padding, "
                    "which gives zeros in q_out and leaves the cache alone. One past the cache does "
                    "the same, with a data fault.").DtypeVaries()
    .Input("k_cache", "[pages, page size, Nk, H], in q's dtype or float8_e4m3fn. The page size is a "
                      "power of two. All but the last axis may have any stride.").DtypeVaries()
    .Input("v_cache", "Shaped like k_cache.").DtypeVaries()
    .Input("q_weight", "[H]. With it, each head of q first gets an RMS norm.").Optional()
    .Input("k_weight", "The same for k.").Optional()
    .Input("k_scale", "float32 [1] or [Nk], for an e4m3 cache, which holds value / scale, saturated.").Dtype(phi::DataType::FLOAT32).Optional()
    .Input("v_scale", "The same for v.").Dtype(phi::DataType::FLOAT32).Optional()
    .Attr("epsilon", 1e-6F, "Added to the mean square in the norms.")
    .Attr("interleaved", false, "Pairs element 2 i with 2 i + 1. Otherwise i pairs with i + R / 2, as in Llama.")
    .Output("q_out", "Shaped like q. One that is supplied keeps its strides.").InPlaceOf("q")
    .Output("k_cache_out", "k_cache, which an empty tensor also means. One in other memory first "
                           "gets a copy of the whole cache.").DtypeVaries().InPlaceOf("k_cache")
    .Output("v_cache_out", "The same for v_cache.").DtypeVaries().InPlaceOf("v_cache")
    .InferMeta<phi::RopeCacheAppendInferMeta>();

PD_REGISTER_OP(fused_rotary_position_embedding)
    .Doc("x * cos + rotated(x) * sin for q, k and also v, in float32.")
    .Input("q", "[B, S, N, H], with H even. All but the last axis may have any stride.")
    .Input("k", "[B, S, Nk, H].").Optional()
    .Input("v", "[B, S, Nv, H].").Optional()
    .Input("sin", "[P, H] or [1, P, 1, H]. Without the tables, pair i turns by position * "
                  "rotary_emb_base^(-2 i / H).").Optional()
    .Input("cos", "Shaped like sin.").Optional()
    .Input("position_ids", "int32 or int64 [B, S]: each token's row of the tables, which by default is its "
                           "place in S. One out of range gives zeros and a data fault.").Dtype(phi::DataType::INT64).Optional()
    .Attr("use_neox_rotary_style", true, "True pairs neighbours. False pairs i with i + H / 2, as in "
                                         "Llama, and needs the tables.")
    .Attr("time_major", false, "True swaps the B and S axes of q, k and v.")
    .Attr("rotary_emb_base", 10000.0F, "The base of the frequencies, if the tables are absent.")
    .Output("out_q", "Shaped like q. One that is supplied keeps its strides.").MayAlias("q")
    .Output("out_k", "The same for k, if that is given.").MayAlias("k").Optional()
    .Output("out_v", "The same for v.").MayAlias("v").Optional()
    .InferMeta<phi::FusedRopeInferMeta>();
// clang-format on
