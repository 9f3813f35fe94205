#include <cmath>
#include <utility>

#include "kernels/attention/paged/scratch.h"
#include "phi/core/op_registry.h"
#include "phi/funcs/narrow_indices.h"
#include "phi/kernels/paged_attention_kernel.h"

namespace phi {
namespace {

size_t PagedScratch(const KernelContext& call) {
  return funcs::NarrowingBytes({&call.InputAt(3), &call.InputAt(4), &call.InputAt(5)}) +
         attention::paged::ScratchBytes(call.GetDeviceContext<DeviceContext>(), call.InputAt(0),
                                        call.InputAt(1), call.InputAt(3));
}

}  // namespace

void PagedAttentionInferMeta(const MetaTensor& q, const MetaTensor& k_cache,
                             const MetaTensor& v_cache, const MetaTensor& block_tables,
                             const MetaTensor& cu_seqlens_q, const MetaTensor& seq_lens,
                             const MetaTensor& sinks, const MetaTensor& k_scale,
                             const MetaTensor& v_scale, float scale, bool /*causal*/, int window,
                             float soft_cap, MetaTensor* out, MetaTensor* lse) {
  const ArgumentChecks check("paged_attention");
  funcs::CheckPagedCaches(check, q, k_cache, v_cache, k_scale, v_scale);
  constexpr auto& kIndices = kDataTypes<int32_t, int64_t>;
  check.Dtype("block_tables", block_tables, kIndices);
  check.Rank("block_tables", block_tables, 2);
  check.ContiguousRows("block_tables", block_tables);
  const int64_t sequences = block_tables.dims()[0], heads = q.dims()[1];
  check.That(sequences <= (1 << 30), "block_tables must have at most 2^30 rows, but has shape %s",
             block_tables.dims());
  const auto check_list = [&](const char* name, const MetaTensor& list, ArrayView<DataType> dtypes,
                              int64_t count, const char* reason) {
    if (!list) return;
    check.Dtype(name, list, dtypes);
    check.That(list.dims() == DDim{count}, "%s must have shape [%d], %s, but has shape %s", name,
               count, reason, list.dims());
    check.Contiguous(name, list);
  };
  check_list("cu_seqlens_q", cu_seqlens_q, kIndices, sequences + 1,
             "one more than the rows of block_tables");
  check_list("seq_lens", seq_lens, kIndices, sequences, "like the rows of block_tables");
  check_list("sinks", sinks, {DataType::FLOAT32}, heads, "like the heads of q");
  check.That(std::isfinite(scale), "scale must be finite, but is %g", scale);
  attention::CheckWindowAndSoftCap(check, window, soft_cap);
  check.SetOutputs({check.StridedOutput("out", out, q.dtype(), q.dims()),
                    {"lse", lse, DataType::FLOAT32, {q.dims()[0], heads}}});
}

}  // namespace phi

// clang-format off
PD_REGISTER_OP(paged_attention)
    .Doc("Attention of each sequence's new tokens over its keys in a paged cache, which already holds "
         "theirs. A query's bits depend on its own keys alone, and not on the batch, the pages or how "
         "a prompt was cut into chunks. A query with no key gives zeros.")
    .Input("q", "[T, N, H], with H up to 256. All but the last axis may have any stride.")
    .Input("k_cache", "[pages, page size, Nk, H], in q's dtype or float8_e4m3fn. The page size is a "
                      "power of two, and Nk divides N. All but the last axis may have any stride.").DtypeVaries()
    .Input("v_cache", "Shaped like k_cache.").DtypeVaries()
    .Input("block_tables", "int32 or int64 [B, W]: each sequence's pages, in order. A page that is needed and "
                           "does not exist reads as zeros, with a data fault.").Dtype(phi::DataType::INT32)
    .Input("cu_seqlens_q", "int32 or int64 [B + 1]: where each sequence's queries start in q, and the last "
                           "one's end. Tokens outside give zeros.").Dtype(phi::DataType::INT32)
    .Input("seq_lens", "int32 or int64 [B]: each sequence's keys, counting this step's. One that is negative or "
                       "past its table counts as 0, with a data fault.").Dtype(phi::DataType::INT32)
    .Input("sinks", "float32 [N]. exp(sink) joins the softmax's denominator.").Dtype(phi::DataType::FLOAT32).Optional()
    .Input("k_scale", "float32 [1] or [Nk], for an e4m3 cache: a key is the element times this.").Dtype(phi::DataType::FLOAT32).Optional()
    .Input("v_scale", "The same for values.").Dtype(phi::DataType::FLOAT32).Optional()
    .RequiredAttr<float>("scale", "Multiplies the scores; usually 1 / sqrt(H).")
    .Attr("causal", true, "Hides the keys after a query's own. A sequence's last query is at its last key.")
    .Attr("window", 0, "If not 0, a query sees no further back than this many keys, counting its own.")
    .Attr("soft_cap", 0.0F, "If not 0, a score z becomes soft_cap * tanh(z / soft_cap).")
    .Output("out", "Shaped like q. One that is supplied keeps its strides.")
    .Output("lse", "float32 [T, N]: the natural log of the softmax's denominator.").Dtype(phi::DataType::FLOAT32).Optional()
    .InferMeta<phi::PagedAttentionInferMeta>().Workspace(phi::PagedScratch);
// clang-format on
