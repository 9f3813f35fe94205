#pragma once

#include <numeric>
#include <vector>

#include "tests/kernels/sampling/reference.h"
#include "tests/support/backends.h"
#include "tests/support/tensors.h"

namespace phi::test {

// Seeds first, first + 1, and so on.
inline std::vector<int64_t> Seeds(int64_t count, int64_t first = 0) {
  std::vector<int64_t> seeds(count);
  std::iota(seeds.begin(), seeds.end(), first);
  return seeds;
}

// `row` as the kernel will see it.
inline Row Rounded(const Row& row, DataType dtype = DataType::FLOAT32) {
  return AsDoubles(HostTensor(dtype, {static_cast<int64_t>(row.size())}, row));
}

// With a `batch`, one row is repeated that many times, with a stride of 0.
inline DenseTensor RowsOnDevice(const DeviceContext& ctx, const std::vector<Row>& rows,
                                DataType dtype, int64_t batch) {
  Row values;
  for (const Row& row : rows) values.insert(values.end(), row.begin(), row.end());
  const DDim dims = {static_cast<int64_t>(rows.size()), static_cast<int64_t>(rows[0].size())};
  DenseTensor x = ToDevice(ctx, HostTensor(dtype, dims, values));
  if (batch > 0) x.set_meta({dtype, {batch, dims[1]}, DDim{0, 1}});
  return x;
}

// The arguments of one call, on a device. The rule's numbers must be exact in float32.
class Sampler {
 public:
  Sampler(const DeviceContext& ctx, const std::vector<Row>& rows, const Rule& rule,
          DataType dtype = DataType::FLOAT32, int64_t batch = 0)
      : ctx_(ctx), mode_(rule.truncated ? "truncated" : "non-truncated") {
    x = RowsOnDevice(ctx, rows, dtype, batch);
    ps = PerRow(rule.p);
    if (rule.threshold != 0) threshold = PerRow(rule.threshold);
  }

  void Launch(int seed = -1, int k = 0, const optional<DenseTensor>& row_seeds = none) {
    FindOp("top_p_sampling")(ctx_, {x, ps, threshold, row_seeds}, {seed, k, mode_},
                             {&out, &ids, &topk_scores, &topk_ids});
  }
  std::vector<int64_t> Ids() const { return Download<int64_t>(ctx_, ids); }
  Row Values(const DenseTensor& output) const { return AsDoubles(ToHost(ctx_, output)); }

  std::vector<int64_t> Draw(int seed = -1) {
    Launch(seed);
    return Ids();
  }
  std::vector<int64_t> Draw(const std::vector<int64_t>& row_seeds) {
    Launch(-1, 0, ToDevice(ctx_, HostTensor({x.dims()[0]}, row_seeds)));
    return Ids();
  }

  DenseTensor x, ps;
  optional<DenseTensor> threshold;
  DenseTensor out, ids, topk_scores, topk_ids;

 private:
  DenseTensor PerRow(double value) const {
    return ToDevice(ctx_, HostTensor(DataType::FLOAT32, {x.dims()[0]}, Row(x.dims()[0], value)));
  }

  const DeviceContext& ctx_;
  std::string mode_;
};

inline const std::vector<DataType>& FloatTypes() {
  static const std::vector<DataType> types = {DataType::FLOAT32, DataType::FLOAT16,
                                              DataType::BFLOAT16};
  return types;
}

}  // namespace phi::test
