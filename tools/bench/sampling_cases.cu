#include <cmath>

#include "phi/extension.h"
#include "phi/primitives/block.cuh"
#include "phi/primitives/philox.h"
#include "tools/bench/benchmark.h"

namespace phi::bench {
namespace {

struct Settings {
  int64_t rows;
  int64_t vocabulary;
  float spread = 4;  // rows are softmax(spread * N(0, 1))
  float p = 0.9F;
  const char* mode = "truncated";
  int k = 0;
};

__device__ float ExpOfGaussian(kps::Bits128 bits, float spread) {
  const float radius = sqrtf(-2 * logf((static_cast<float>(bits.low >> 40) + 1) * 0x1p-24F));
  return expf(spread * radius * cospif(static_cast<float>(bits.high >> 40) * 0x1p-23F));
}

template <typename T>
__global__ void FillSoftmaxRows(T* x, int vocabulary, float spread, kps::RandomStream random) {
  __shared__ kps::BlockCollectives::Storage storage;
  kps::WaitForPriorKernel();
  const int64_t first = int64_t{blockIdx.x} * vocabulary;
  double sum = 0;
  for (int i = threadIdx.x; i < vocabulary; i += blockDim.x) {
    sum += ExpOfGaussian(random.Block(first + i), spread);
  }
  constexpr double kFixedPoint = 0x1p20;
  const uint64_t total = kps::BlockCollectives(storage).Sum<uint64_t>(llrint(sum * kFixedPoint));
  const auto scale = static_cast<float>(kFixedPoint / static_cast<double>(total));
  for (int i = threadIdx.x; i < vocabulary; i += blockDim.x) {
    x[first + i] = ExpOfGaussian(random.Block(first + i), spread) * scale;
  }
}

template <typename T>
class TopPWorkload final : public Workload {
 public:
  TopPWorkload(const GPUContext& ctx, const Settings& settings, int copies)
      : ctx_(ctx), settings_(settings), copies_(copies) {
    std::vector<float> ps(settings.rows, settings.p);
    Copy(ctx, DenseTensor::Borrow(ps.data(), CPUPlace(), {DataType::FLOAT32, {settings.rows}}),
         ctx.GetPlace(), true, &ps_);
    uint64_t stream = 0;
    for (Tensors& copy : copies_) {
      T* x = ctx.Alloc<T>(&copy.x.Resize({settings.rows, settings.vocabulary}));
      Launch<FillSoftmaxRows<T>>(ctx, {settings.rows, 1024}, x, settings.vocabulary,
                                 settings.spread, kps::RandomStream{2024, stream++});
    }
  }

  void Run(int copy) override {
    Tensors& t = copies_[copy];
    op_(ctx_, {t.x, ps_}, {{"k", settings_.k}, {"mode", settings_.mode}},
        {&t.out, &t.ids, &t.topk_scores, &t.topk_ids});
  }

  // Each token must be in its row's nucleus, by sums in float64.
  void Check() override {
    PADDLE_ENFORCE_EQ(ctx_.TakeDataFaults(), 0, errors::Fatal("a row was reported as unusable"));
    const DenseTensor x = OnHost(copies_[0].x);
    const DenseTensor out = OnHost(copies_[0].out);
    const DenseTensor ids = OnHost(copies_[0].ids);
    const DenseTensor topk_ids = settings_.k > 0 ? OnHost(copies_[0].topk_ids) : DenseTensor();
    for (int64_t r = 0; r < settings_.rows; ++r) {
      const T* row = x.data<T>() + r * settings_.vocabulary;
      const int64_t id = ids.data<int64_t>()[r];
      PADDLE_ENFORCE(Ahead(row, id).mass < settings_.p + 1e-6 && out.data<T>()[r] == row[id],
                     errors::Fatal("row %d gave token %d, which is outside its nucleus", r, id));
      if (settings_.k == 0) continue;
      const int64_t kth = topk_ids.data<int64_t>()[(r + 1) * settings_.k - 1];
      PADDLE_ENFORCE_EQ(Ahead(row, kth).count, settings_.k - 1,
                        errors::Fatal("row %d has the wrong k-th token", r));
    }
  }

 private:
  struct Tensors {
    DenseTensor x, out, ids, topk_scores, topk_ids;
  };
  struct TokensAhead {
    double mass = 0;
    int64_t count = 0;
  };

  DenseTensor OnHost(const DenseTensor& tensor) const {
    DenseTensor host;
    Copy(ctx_, tensor, CPUPlace(), true, &host);
    return host;
  }

  TokensAhead Ahead(const T* row, int64_t id) const {
    PADDLE_ENFORCE(id >= 0 && id < settings_.vocabulary, errors::Fatal("%d is not a token", id));
    TokensAhead ahead;
    for (int64_t i = 0; i < settings_.vocabulary; ++i) {
      if (row[i] > row[id] || (row[i] == row[id] && i < id)) {
        ahead.mass += row[i];
        ++ahead.count;
      }
    }
    return ahead;
  }

  const GPUContext& ctx_;
  const Op op_ = FindOp("top_p_sampling");
  Settings settings_;
  DenseTensor ps_;
  std::vector<Tensors> copies_;
};

template <typename T>
void Add(const Settings& s, const char* variation) {
  AllCases().push_back({Sprintf("top_p_sampling/%s/%s/%dx%d", CppTypeToDataType<T>::Type(),
                                variation, s.rows, s.vocabulary),
                        s.rows * s.vocabulary * sizeof(T), [s](const GPUContext& ctx, int copies) {
                          return std::make_unique<TopPWorkload<T>>(ctx, s, copies);
                        }});
}

[[maybe_unused]] const bool kAdded = [] {
  const std::vector<Settings> shapes = {{1, 128256},    {8, 128256}, {64, 128256}, {256, 128256},
                                        {1024, 128256}, {1, 32000},  {256, 32000}};
  const auto vary = [&](const char* variation, auto change) {
    for (Settings settings : shapes) {
      change(settings);
      Add<float>(settings, variation);
    }
  };
  vary("peaked", [](Settings&) {});
  vary("non-truncated", [](Settings& s) { s.mode = "non-truncated"; });
  vary("flat", [](Settings& s) { s.spread = 1; });
  vary("p=0.3", [](Settings& s) { s.p = 0.3F; });
  vary("flat,p=0.3", [](Settings& s) { s.spread = 1, s.p = 0.3F; });
  vary("greedy", [](Settings& s) { s.p = 0; });
  vary("k=20", [](Settings& s) { s.k = 20; });
  vary("k=1024", [](Settings& s) { s.k = 1024; });
  for (const Settings& settings : shapes) Add<bfloat16>(settings, "peaked");
  for (const int64_t vocabulary : {50257, 151936, 262144}) {
    for (const int64_t rows : {1, 8, 64, 256}) Add<float>({rows, vocabulary}, "peaked");
  }
  // Between the shapes above, where tuning for those alone would show.
  for (const int64_t rows : {3, 12, 20, 40, 100, 150, 300, 600}) {
    Add<float>({rows, 128256}, "peaked");
  }
  for (const int64_t rows : {8, 64, 1024}) Add<float>({rows, 32000}, "peaked");
  Add<float>({65536, 32}, "small");
  Add<float>({4096, 1024}, "small");
  return true;
}();

}  // namespace
}  // namespace phi::bench
