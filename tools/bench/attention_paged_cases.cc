// paged_attention on shuffled pages, with q as a slice of a packed product.
#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <random>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

// `count` sequences that are alike.
struct Group {
  int count, queries, keys;
};

struct Setting {
  std::string label;
  std::vector<Group> groups;
  int64_t heads = 32, key_heads = 8, size = 128, page_size = 16;
  DataType dtype = DataType::BFLOAT16, cache_dtype = dtype;

  std::string Name() const {
    std::string batch;
    for (const Group& g : groups) {
      batch += Sprintf("%s%dx%d", batch.empty() ? "" : "+", g.count, g.keys);
      if (g.queries != 1 && g.queries != g.keys) batch += Sprintf("q%d", g.queries);
    }
    return Sprintf("paged_attention/%s/%s", label, batch);
  }
  size_t Bytes() const {
    size_t bytes = 0;
    for (const Group& g : groups)
      bytes += 2 * size * g.count *
               (g.keys * key_heads * SizeOf(cache_dtype) + g.queries * heads * SizeOf(dtype));
    return bytes;
  }
};

class PagedWorkload final : public Workload {
 public:
  PagedWorkload(const GPUContext& ctx, Setting setting, int copies)
      : ctx_(ctx), s_(std::move(setting)) {
    for (const Group& g : s_.groups) {
      lengths_.insert(lengths_.end(), g.count, g.keys);
      for (int i = 0; i < g.count; ++i) offsets_.push_back(offsets_.back() + g.queries);
    }
    const int64_t pages = ShufflePages(), batch = static_cast<int64_t>(lengths_.size());
    tables_on_gpu_ = Upload(ctx, tables_, {batch, width_});
    offsets_on_gpu_ = Upload(ctx, offsets_, {batch + 1});
    lengths_on_gpu_ = Upload(ctx, lengths_, {batch});
    for (int copy = 0; copy < copies; ++copy) {
      Tensors& t = copies_.emplace_back();
      t.packed =
          MakeNoise(ctx, {s_.dtype, {offsets_.back(), s_.heads + 2 * s_.key_heads, s_.size}});
      t.q = Narrow(t.packed, 1, 0, s_.heads);
      for (DenseTensor* cache : {&t.k, &t.v})
        *cache = MakeNoise(ctx, {s_.cache_dtype, {pages, s_.page_size, s_.key_heads, s_.size}});
    }
    workspace_ = ctx.AllocScratch(op_.WorkspaceBytes(ctx, Inputs(0), {Scale()}));
    ctx_.SetWorkspace(workspace_->ptr(), workspace_->size());
  }

  void Run(int copy) override { op_(ctx_, Inputs(copy), {Scale()}, {&copies_[copy].out}); }

  void Check() override {
    const auto batch = static_cast<int64_t>(lengths_.size());
    for (int64_t b = batch - 1; b >= 0; b -= batch / 3 + 1) {
      const int64_t queries = offsets_[b + 1] - offsets_[b];
      CheckQuery(b, (queries - 1) * (b + 1) / batch, (7 * b + 5) % s_.heads);
    }
  }

 private:
  struct Tensors {
    DenseTensor packed, q, k, v, out;
  };

  float Scale() const { return static_cast<float>(1 / std::sqrt(s_.size)); }
  std::vector<OpInput> Inputs(int copy) const {
    const Tensors& t = copies_[copy];
    return {t.q, t.k, t.v, tables_on_gpu_, offsets_on_gpu_, lengths_on_gpu_};
  }

  // Fills the tables, and returns the number of pages.
  int64_t ShufflePages() {
    const auto pages_for = [&](int64_t keys) { return (keys + s_.page_size - 1) / s_.page_size; };
    width_ = pages_for(*std::max_element(lengths_.begin(), lengths_.end()));
    std::vector<int32_t> pages;
    for (const int keys : lengths_) pages.resize(pages.size() + pages_for(keys));
    std::iota(pages.begin(), pages.end(), 0);
    std::shuffle(pages.begin(), pages.end(), std::mt19937(pages.size()));
    auto next = pages.begin();
    for (const int keys : lengths_) {
      tables_.insert(tables_.end(), next, next + pages_for(keys));
      tables_.insert(tables_.end(), width_ - pages_for(keys), -1);
      next += pages_for(keys);
    }
    return static_cast<int64_t>(pages.size());
  }

  void CheckQuery(int64_t b, int64_t query, int64_t head) const {
    const Tensors& t = copies_[0];
    const int64_t token = offsets_[b] + query, keys = lengths_[b] - offsets_[b + 1] + token + 1;
    HostTensors own, page;
    own.Add(ctx_, t.packed.Slice(token, token + 1));
    own.Add(ctx_, t.out.Slice(token, token + 1));
    std::vector<double> sums(s_.size);
    double total = 0;
    for (int64_t key = 0; key < keys; ++key) {
      if (key % s_.page_size == 0) {
        const int64_t number = tables_[b * width_ + key / s_.page_size];
        page = {};
        for (const DenseTensor* cache : {&t.k, &t.v})
          page.Add(ctx_, cache->Slice(number, number + 1));
      }
      const int64_t row =
          (key % s_.page_size * s_.key_heads + head * s_.key_heads / s_.heads) * s_.size;
      double score = 0;
      for (int64_t i = 0; i < s_.size; ++i)
        score += own.At(0, head * s_.size + i) * page.At(0, row + i);
      const double weight = std::exp(score * Scale());
      total += weight;
      for (int64_t i = 0; i < s_.size; ++i) sums[i] += weight * page.At(1, row + i);
    }
    for (int64_t i = 0; i < s_.size; ++i)
      CheckClose(own.At(1, head * s_.size + i), sums[i] / total, s_.dtype, 2 / std::sqrt(keys));
  }

  Op op_ = FindOp("paged_attention");
  GPUContext ctx_;
  Setting s_;
  std::vector<int32_t> offsets_{0}, lengths_, tables_;
  int64_t width_ = 0;
  DenseTensor tables_on_gpu_, offsets_on_gpu_, lengths_on_gpu_;
  std::deque<Tensors> copies_;
  Allocator::AllocationPtr workspace_;
};

void Add(const Setting& s) {
  AllCases().push_back({s.Name(), s.Bytes(), [s](const GPUContext& ctx, int copies) {
                          return std::make_unique<PagedWorkload>(ctx, s, copies);
                        }});
}

[[maybe_unused]] const bool kAdded = [] {
  for (const Group& g : {Group{1, 1, 1024},
                         {1, 1, 8192},
                         {1, 1, 65536},
                         {8, 1, 4096},
                         {32, 1, 1024},
                         {64, 1, 4096},
                         {256, 1, 2048},
                         {1, 1, 1100},
                         {5, 1, 7001},
                         {37, 1, 1500},
                         {256, 1, 100},
                         {16, 4, 4096}})
    Add({"decode", {g}});
  Add({"decode", {{63, 1, 512}, {1, 1, 32768}}});
  for (const Group& g : {Group{1, 2048, 2048},
                         {1, 8192, 8192},
                         {8, 1024, 1024},
                         {1, 512, 8192},
                         {1, 3001, 3001},
                         {1, 64, 16384}})
    Add({"prefill", {g}});
  const Group decode{64, 1, 4096}, prefill{1, 2048, 2048};
  Add({"mixed", {decode, prefill}});
  Add({"mixed", {{32, 1, 1024}, {1, 512, 8192}}});

  Add({"decode,size-64", {{1, 1, 1024}}, 32, 8, 64});
  Add({"decode,size-64", {{32, 1, 2048}}, 32, 8, 64});
  Add({"prefill,size-64", {prefill}, 32, 8, 64});
  Add({"decode,size-256", {{16, 1, 4096}}, 16, 8, 256});
  Add({"prefill,size-256", {{1, 4096, 4096}}, 16, 8, 256});
  for (const auto& [kind, g] : {std::pair{std::string("decode"), decode}, {"prefill", prefill}}) {
    Add({kind + ",size-96", {g}, 32, 8, 96});
    Add({kind + ",e4m3", {g}, 32, 8, 128, 16, DataType::BFLOAT16, DataType::FLOAT8_E4M3FN});
    Add({kind + ",float16", {g}, 32, 8, 128, 16, DataType::FLOAT16});
    Add({kind + ",pages-of-1", {g}, 32, 8, 128, 1});
    Add({kind + ",pages-of-64", {g}, 32, 8, 128, 64});
  }
  return true;
}();

}  // namespace
}  // namespace phi::bench
