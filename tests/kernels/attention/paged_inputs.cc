#include "tests/kernels/attention/paged_inputs.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "tests/kernels/attention/reference.h"
#include "tests/support/tensors.h"
#include "tests/support/views.h"

namespace phi::test {
namespace {

// Without the first and last item, which have to be as NanTensor left them.
DenseTensor InsideOf(const DeviceContext& ctx, const DenseTensor& guarded) {
  const DenseTensor host = ToHost(ctx, guarded);
  const int64_t last = host.dims()[0] - 1;
  const std::string guards = BytesOf(host.Slice(0, 1)) + BytesOf(host.Slice(last, last + 1));
  EXPECT_EQ(guards.find_first_not_of('\xff'), std::string::npos) << "around " << host.dims();
  return host.Slice(1, last);
}

}  // namespace

void FillElements(DenseTensor* host, int64_t first, int64_t count, double value) {
  VisitDataType(host->dtype(), [&](auto zero) {
    using T = decltype(zero);
    std::fill_n(host->data<T>() + first, count, static_cast<T>(value));
  });
}

int64_t PagedInputs::SlotOf(int64_t sequence, int64_t key) const {
  const int64_t page_size = k_cache.dims()[1];
  const int64_t page = tables.data<int32_t>()[sequence * tables.dims()[1] + key / page_size];
  return page < 0 || page >= k_cache.dims()[0] ? -1 : page * page_size + key % page_size;
}

void PagedInputs::FillKeys(DenseTensor* cache,
                           const std::function<double(int64_t key, int64_t head)>& value) const {
  const int64_t heads = cache->dims()[2], size = cache->dims()[3];
  for (int64_t sequence = 0; sequence < lengths.numel(); ++sequence) {
    for (int64_t key = 0; key < lengths.data<int32_t>()[sequence]; ++key) {
      for (int64_t head = 0; head < heads; ++head)
        FillElements(cache, (SlotOf(sequence, key) * heads + head) * size, size, value(key, head));
    }
  }
}

std::vector<OpInput> PagedInputs::Tensors() const {
  return {q, k_cache, v_cache, tables, offsets, lengths, sinks, k_scale, v_scale};
}

PagedInputs PagedInputs::On(const DeviceContext& ctx) const {
  PagedInputs in = *this;
  for (DenseTensor* tensor : {&in.q, &in.k_cache, &in.v_cache, &in.tables, &in.offsets, &in.lengths,
                              in.sinks.get_ptr(), in.k_scale.get_ptr(), in.v_scale.get_ptr()}) {
    if (tensor != nullptr && tensor->place() != ctx.GetPlace()) *tensor = ToDevice(ctx, *tensor);
  }
  return in;
}

PagedInputs RandomPagedInputs(DataType dtype, const std::vector<SequenceSize>& sequences,
                              const PagedShape& shape, int64_t spare_tokens) {
  const auto pages_for = [&](int64_t keys) {
    return (keys + shape.page_size - 1) / shape.page_size;
  };
  std::vector<int32_t> offsets = {0}, lengths;
  int64_t pages = 1, width = 1;
  for (const SequenceSize& sequence : sequences) {
    offsets.push_back(offsets.back() + sequence.queries);
    lengths.push_back(sequence.keys);
    pages += pages_for(sequence.keys);
    width = std::max(width, pages_for(sequence.keys));
  }
  std::vector<int32_t> free_pages(pages - 1), tables;
  std::iota(free_pages.begin(), free_pages.end(), 1);
  std::shuffle(free_pages.begin(), free_pages.end(), std::mt19937(1));

  PagedInputs in;
  const DataType cache_dtype = shape.is_e4m3 ? DataType::FLOAT8_E4M3FN : dtype;
  const DDim cache_dims{pages, shape.page_size, shape.key_heads, shape.size};
  in.k_cache = RandomTensor(cache_dtype, cache_dims, 2, -3, 3);
  in.v_cache = RandomTensor(cache_dtype, cache_dims, 3);
  const auto spoil_page_from = [&](int64_t page, int64_t place) {
    const int64_t slot = shape.key_heads * shape.size;
    for (DenseTensor* cache : {&in.k_cache, &in.v_cache})
      FillElements(cache, (page * shape.page_size + place) * slot, (shape.page_size - place) * slot,
                   NAN);
  };
  spoil_page_from(0, 0);
  for (const int32_t keys : lengths) {
    for (int64_t entry = 0; entry < pages_for(keys); ++entry) {
      tables.push_back(free_pages.back());
      free_pages.pop_back();
    }
    if (keys % shape.page_size != 0) spoil_page_from(tables.back(), keys % shape.page_size);
    for (int64_t entry = pages_for(keys); entry < width; ++entry)
      tables.push_back(entry % 2 == 0 ? INT32_MAX : -1);
  }
  in.q = RandomTensor(dtype, {offsets.back() + spare_tokens, shape.heads, shape.size}, 1, -2, 2);
  in.tables = HostTensor({static_cast<int64_t>(lengths.size()), width}, tables);
  in.offsets = OffsetsTensor(offsets);
  in.lengths = OffsetsTensor(lengths);
  in.scale = 1 / std::sqrt(static_cast<float>(shape.size));
  return in;
}

std::string PagedResult::Bits(int64_t begin, int64_t end) const {
  return BytesOf(out.Slice(begin, end)) + BytesOf(lse.Slice(begin, end));
}

PagedResult AttendPaged(DeviceContext& ctx, const PagedInputs& inputs, char scratch_byte) {
  const Op op = FindOp("paged_attention");
  const PagedInputs in = inputs.On(ctx);
  const DDim& dims = in.q.dims();
  const DenseTensor all_out = NanTensor(ctx, in.q.dtype(), {dims[0] + 2, dims[1], dims[2]});
  const DenseTensor all_lse = NanTensor(ctx, DataType::FLOAT32, {dims[0] + 2, dims[1]});
  DenseTensor out = all_out.Slice(1, dims[0] + 1), lse = all_lse.Slice(1, dims[0] + 1);

  const size_t bytes = op.WorkspaceBytes(ctx, in.Tensors(), in.Attributes());
  const Allocator::AllocationPtr scratch = ctx.AllocScratch(bytes);
  FillBytes(ctx, scratch->ptr(), scratch_byte, bytes);
  ctx.SetWorkspace(scratch->ptr(), bytes);
  op(ctx, in.Tensors(), in.Attributes(), {&out, &lse});
  ctx.SetWorkspace(nullptr, 0);
  return {InsideOf(ctx, all_out), InsideOf(ctx, all_lse), ctx.TakeDataFaults()};
}

}  // namespace phi::test
