// paged_attention's arguments, and a call that leaves nothing to fresh memory.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "phi/phi.h"

namespace phi::test {

struct PagedShape {
  int64_t heads = 4;
  int64_t key_heads = 2;
  int64_t size = 64;
  int64_t page_size = 16;
  bool is_e4m3 = false;
};

struct SequenceSize {
  int32_t queries;
  int32_t keys;
};

// Contiguous host tensors, unless a test puts one on the device itself.
struct PagedInputs {
  // The number of the key's slot in the caches, or -1 if its page does not exist.
  int64_t SlotOf(int64_t sequence, int64_t key) const;
  // Gives all the elements of each key of each sequence a value, in k_cache or v_cache.
  void FillKeys(DenseTensor* cache,
                const std::function<double(int64_t key, int64_t head)>& value) const;

  std::vector<OpInput> Tensors() const;
  std::vector<OpAttribute> Attributes() const { return {scale, causal, window, soft_cap}; }
  PagedInputs On(const DeviceContext& ctx) const;

  DenseTensor q, k_cache, v_cache, tables, offsets, lengths;
  optional<DenseTensor> sinks, k_scale, v_scale;
  float scale = 1;
  bool causal = true;
  int window = 0;
  float soft_cap = 0;
};

// Random sequences on shuffled pages. Page 0 and every other unused slot hold NaN, and the tables
// are as narrow as can be, with wild entries past a sequence's end.
PagedInputs RandomPagedInputs(DataType dtype, const std::vector<SequenceSize>& sequences,
                              const PagedShape& shape = {}, int64_t spare_tokens = 0);

void FillElements(DenseTensor* host, int64_t first, int64_t count, double value);

struct PagedResult {
  // Of both outputs, for the tokens in [begin, end).
  std::string Bits(int64_t begin, int64_t end) const;
  std::string Bits() const { return Bits(0, out.dims()[0]); }

  DenseTensor out;
  DenseTensor lse;
  uint32_t faults = 0;
};

// The outputs start as NaN, and the scratch is full of `scratch_byte`.
PagedResult AttendPaged(DeviceContext& ctx, const PagedInputs& inputs, char scratch_byte = '\xff');

}  // namespace phi::test
