// paged_attention. It describes its tensors as a Problem (problem.h), and calls Attend.
//
// On the GPU, a query gets the same bits in any batch, and whether it is decoded or prefilled,
// because its arithmetic depends on the positions of its keys alone:
//
//   keys    0        256      512      768      1024              1536
//   tiles   | | | |  | | | |  | | | |  | | | |  | | | | | | | |   | ...   an online softmax each
//   splits  [ start ][ afresh][       ][       ][                ][ ...   tuning.h
//   mean     ------->  merge -> merge -> merge ------> merge ------> ...  left to right
//
// One block may take a query through all its splits, or many blocks may take a split each and leave
// the merging to a second kernel. The schedule is therefore free to follow the batch.
//
//   paged_cpu.cc    The CPU's Attend, a query at a time.
//   paged_gpu.cuh   The GPU's, which launches one of the next two, and then merge.cuh.
//   hopper.cuh      TMA and wgmma, for 16-bit floats.
//   portable.cuh    cp.async and mma.sync, for sm_80 and later, and for float32.
//   schedule.cuh    How each block finds its jobs, from the lengths on the device.
//   gather.cuh      Rows from pages into a tile.
//   landed_rows.cuh Widening e4m3, and making hidden keys harmless, in shared memory.
//   warp_rows.cuh   A warp's masks, softmax and splits, with the arithmetic of splits.cuh.
#include <algorithm>

#include "kernels/attention/attention.h"
#include "kernels/attention/paged/problem.h"
#include "kernels/attention/paged/scratch.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/funcs/narrow_indices.h"
#include "phi/kernels/paged_attention_kernel.h"

namespace phi {

template <typename T, typename Context>
void PagedAttentionKernel(const Context& ctx, const DenseTensor& q, const DenseTensor& k_cache,
                          const DenseTensor& v_cache, const DenseTensor& block_tables,
                          const DenseTensor& cu_seqlens_q, const DenseTensor& seq_lens,
                          const optional<DenseTensor>& sinks, const optional<DenseTensor>& k_scale,
                          const optional<DenseTensor>& v_scale, float scale, bool causal,
                          int window, float soft_cap, DenseTensor* out, DenseTensor* lse) {
  PHI_OPEN_KERNEL(paged_attention, T, PagedAttentionInferMeta, ctx, q, k_cache, v_cache,
                  block_tables, cu_seqlens_q, seq_lens, sinks, k_scale, v_scale, scale, causal,
                  window, soft_cap, out, lse);
  if (q.numel() == 0) return;

  namespace paged = attention::paged;
  if (funcs::NarrowingBytes({&block_tables, &cu_seqlens_q, &seq_lens}) > 0) {
    const funcs::NarrowedIndices narrow(ctx, {&block_tables, &cu_seqlens_q, &seq_lens},
                                        paged::ScratchBytes(ctx, q, k_cache, block_tables));
    return PagedAttentionKernel<T>(narrow.rest(), q, k_cache, v_cache, narrow[0], narrow[1],
                                   narrow[2], sinks, k_scale, v_scale, scale, causal, window,
                                   soft_cap, out, lse);
  }

  using Cache = funcs::PagedCache<const char>;
  paged::Problem<T> p{};
  p.sequences = static_cast<int>(seq_lens.numel());
  p.tokens = static_cast<int>(q.dims()[0]);
  p.heads = static_cast<int>(q.dims()[1]);
  p.key_heads = static_cast<int>(k_cache.dims()[2]);
  p.head_size = static_cast<int>(q.dims()[2]);
  p.offsets = cu_seqlens_q.data<int32_t>();
  p.lengths = seq_lens.data<int32_t>();
  p.tables = block_tables.data<int32_t>();
  p.table_stride = block_tables.strides()[0];
  p.most_keys = paged::MostKeys(k_cache.dims(), block_tables.dims());
  p.pages = static_cast<int>(k_cache.dims()[0]);
  p.page_shift = funcs::PageShiftOf(k_cache);
  p.page_size = 1 << p.page_shift;
  p.is_e4m3 = k_cache.dtype() == DataType::FLOAT8_E4M3FN;
  p.k = Cache::Of(static_cast<const char*>(k_cache.data()), k_cache, k_scale);
  p.v = Cache::Of(static_cast<const char*>(v_cache.data()), v_cache, v_scale);
  p.is_causal = causal;
  p.window = window == 0 ? paged::kMostKeys : std::min(window, paged::kMostKeys);
  p.scale = scale;
  p.soft_cap = soft_cap;
  p.sinks = sinks ? sinks->data<float>() : nullptr;
  p.lse = lse ? lse->data<float>() : nullptr;
  p.faults = ctx.data_fault_word();
  p.q = funcs::TokenHeads<const T>::Of(q.data<T>(), q);
  p.out = funcs::TokenHeads<T>::Of(out->data<T>(), *out);
  paged::Attend(ctx, p);
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(paged_attention, phi::PagedAttentionKernel, PHI_ATTENTION_TYPES) {}
