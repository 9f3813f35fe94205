#include <utility>

#include "phi/funcs/paged_cache.h"

namespace phi::funcs {

void CheckPagedCaches(const ArgumentChecks& check, const MetaTensor& q, const MetaTensor& k_cache,
                      const MetaTensor& v_cache, const MetaTensor& k_scale,
                      const MetaTensor& v_scale) {
  check.Dtype("q", q, kDataTypes<float, float16, bfloat16>);
  check.Rank("q", q, 3);
  check.ContiguousRows("q", q);
  const int64_t tokens = q.dims()[0], heads = q.dims()[1], size = q.dims()[2];
  check.That(size >= 1 && size <= kMostCachedHeadSize,
             "q must have a head size from 1 to %d, but has shape %s", kMostCachedHeadSize,
             q.dims());
  check.That(
      heads >= 1 && heads <= (1 << 20) && tokens <= (1 << 30) / heads,
      "q must have from 1 to 2^20 heads, and at most 2^30 for all its tokens, but has shape %s",
      q.dims());

  check.Dtype("k_cache", k_cache, {q.dtype(), DataType::FLOAT8_E4M3FN});
  check.Dtype("v_cache", v_cache, {k_cache.dtype()});
  for (const auto& [name, cache] : {std::pair{"k_cache", &k_cache}, {"v_cache", &v_cache}}) {
    check.Rank(name, *cache, 4);
    check.ContiguousRows(name, *cache);
  }
  const DDim& dims = k_cache.dims();
  check.That(v_cache.dims() == dims, "v_cache must have k_cache's shape %s, but has shape %s", dims,
             v_cache.dims());
  check.That(
      dims[3] == size && dims[2] >= 1 && heads % dims[2] == 0,
      "k_cache must be [pages, page size, key heads, %d], with key heads that divide q's %d, "
      "but has shape %s",
      size, heads, dims);
  check.That(dims[1] >= 1 && dims[1] <= (1 << 30) && (dims[1] & (dims[1] - 1)) == 0,
             "k_cache must have a page size that is a power of two, up to 2^30, but has shape %s",
             dims);
  check.That(dims[0] <= INT32_MAX, "k_cache must have fewer than 2^31 pages, but has shape %s",
             dims);

  for (const auto& [name, scale] : {std::pair{"k_scale", &k_scale}, {"v_scale", &v_scale}}) {
    if (!*scale) continue;
    check.That(k_cache.dtype() == DataType::FLOAT8_E4M3FN,
               "%s must be absent unless the cache is %s, but the cache is %s", name,
               DataType::FLOAT8_E4M3FN, k_cache.dtype());
    check.Dtype(name, *scale, {DataType::FLOAT32});
    check.That(scale->dims().size() <= 1 && (scale->numel() == 1 || scale->numel() == dims[2]),
               "%s must have shape [1] or [%d], but has shape %s", name, dims[2], scale->dims());
    check.Contiguous(name, *scale);
  }
}

}  // namespace phi::funcs
