#include <algorithm>
#include <cmath>
#include <functional>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

struct Request {
  float temperature = 0.8F;
  int32_t top_k = 0;
  float top_p = 0.9F;
  float min_p = 0;
};

struct Settings {
  std::vector<Request> requests;  // row b has request b, counting round
  DataType dtype = DataType::FLOAT32;
  float spread = 4;  // logits are spread * N(0, 1)
  bool has_logprobs = true;
  double allowed_share = 1;  // below 1, a mask permits this share of the tokens, at random
};

std::vector<double> RowOf(const GPUContext& ctx, const DenseTensor& logits, int64_t index) {
  HostTensors host;
  host.Add(ctx, logits.Slice(index, index + 1));
  std::vector<double> row(logits.dims()[1]);
  for (size_t i = 0; i < row.size(); ++i) row[i] = host.At(0, static_cast<int64_t>(i));
  return row;
}

// Throws unless token `id` is among those kept.
void CheckToken(const std::vector<double>& row, const Request& request, int64_t id) {
  const double logit = row.at(id);
  const size_t k = request.temperature <= 0 ? 1 : request.top_k > 0 ? request.top_k : row.size();
  std::vector<double> top = row;
  std::nth_element(top.begin(), top.begin() + (k - 1), top.end(), std::greater<>());
  top.resize(k);
  const double best = *std::max_element(top.begin(), top.end());
  const auto weight = [&](double value) {
    return value == best ? 1 : std::exp((value - best) / request.temperature);
  };
  double ahead = 0, total = 0;
  for (const double value : top) {
    total += weight(value);
    ahead += value > logit ? weight(value) : 0;
  }
  PADDLE_ENFORCE(logit >= top.back() && ahead < (request.top_p + 1e-5) * total &&
                     weight(logit) >= request.min_p,
                 errors::Fatal("token %d was drawn, but is not among those kept", id));
}

void CheckLogprob(const std::vector<double>& row, int64_t id, double logprob) {
  const double best = *std::max_element(row.begin(), row.end());
  double total = 0;
  for (const double value : row) total += std::exp(value - best);
  CheckClose(logprob, row.at(id) - best - std::log(total), DataType::FLOAT32, 1);
}

class LogitsWorkload final : public Workload {
 public:
  LogitsWorkload(const GPUContext& ctx, const Settings& settings, const DDim& dims, int copies)
      : ctx_(ctx), settings_(settings), dims_(dims), copies_(copies) {
    temperature_ = PerRow(&Request::temperature);
    top_k_ = PerRow(&Request::top_k);
    top_p_ = PerRow(&Request::top_p);
    min_p_ = PerRow(&Request::min_p);
    Noise noise{settings.dtype, dims};
    noise.spread = settings.spread;
    for (Tensors& copy : copies_) copy.logits = MakeNoise(ctx, noise);
    if (settings.allowed_share == 1) return;

    const DDim mask_dims = {dims[0], (dims[1] + 31) / 32};
    words_.resize(mask_dims[1]);
    for (int64_t i = 0; i < dims[1]; ++i) {
      if (SeededShare(i) < settings.allowed_share)
        words_[i / 32] |= static_cast<int32_t>(1U << i % 32);
    }
    std::vector<int32_t> all;
    for (int64_t r = 0; r < dims[0]; ++r) all.insert(all.end(), words_.begin(), words_.end());
    for (Tensors& copy : copies_) copy.allowed = Upload(ctx, all, mask_dims);
  }

  void Run(int copy) override {
    Tensors& t = copies_[copy];
    op_(ctx_, {t.logits, temperature_, top_k_, top_p_, min_p_, none, none, t.allowed}, {},
        {&t.ids, settings_.has_logprobs ? &t.logprobs : nullptr});
  }

  // The last rows, up to 16 of them.
  void Check() override {
    PADDLE_ENFORCE_EQ(ctx_.TakeDataFaults(), 0, errors::Fatal("a row was reported as unusable"));
    const Tensors& t = copies_[0];
    HostTensors outputs;
    for (const DenseTensor& tensor : {t.ids, t.logprobs}) outputs.Add(ctx_, tensor);
    for (int64_t r = std::max<int64_t>(dims_[0] - 16, 0); r < dims_[0]; ++r) {
      std::vector<double> row = RowOf(ctx_, t.logits, r);
      const int64_t id = outputs[0].data<int64_t>()[r];
      if (settings_.has_logprobs) CheckLogprob(row, id, outputs.At(1, r));
      for (size_t i = 0; i < row.size() && t.allowed; ++i) {
        if ((words_[i / 32] >> i % 32 & 1) == 0) row[i] = -INFINITY;
      }
      CheckToken(row, RequestOf(r), id);
    }
  }

 private:
  struct Tensors {
    DenseTensor logits, ids, logprobs;
    optional<DenseTensor> allowed;
  };

  const Request& RequestOf(int64_t row) const {
    return settings_.requests[row % settings_.requests.size()];
  }

  template <typename T>
  DenseTensor PerRow(T Request::* setting) const {
    std::vector<T> values(dims_[0]);
    for (int64_t r = 0; r < dims_[0]; ++r) values[r] = RequestOf(r).*setting;
    return Upload(ctx_, std::move(values), {dims_[0]});
  }

  const GPUContext& ctx_;
  const Op op_ = FindOp("sample_logits");
  Settings settings_;
  DDim dims_;
  DenseTensor temperature_, top_k_, top_p_, min_p_;
  std::vector<int32_t> words_;  // of every row's mask
  std::vector<Tensors> copies_;
};

void Add(const char* variation, const Settings& settings, const DDim& dims) {
  AllCases().push_back(
      {Sprintf("sample_logits/%s/%s/%s", settings.dtype, variation, ShapeName(dims)),
       product(dims) * SizeOf(settings.dtype), [=](const GPUContext& ctx, int copies) {
         return std::make_unique<LogitsWorkload>(ctx, settings, dims, copies);
       }});
}

void AddTopLogprobs(int n, const DDim& dims) {
  Noise logits{DataType::FLOAT32, dims};
  logits.spread = 4;
  const auto check_last_row = [=](const HostTensors& inputs, const HostTensors& outputs) {
    std::vector<double> row(dims[1]);
    for (int64_t i = 0; i < dims[1]; ++i) row[i] = inputs.At(0, (dims[0] - 1) * dims[1] + i);
    std::vector<double> sorted = row;
    std::sort(sorted.begin(), sorted.end(), std::greater<>());
    for (const int rank : {0, n / 2, n - 1}) {
      const int64_t place = (dims[0] - 1) * n + rank, id = outputs[1].data<int64_t>()[place];
      PADDLE_ENFORCE_EQ(row.at(id), sorted[rank], errors::Fatal("a token is out of order"));
      CheckLogprob(row, id, outputs.At(0, place));
    }
  };
  AddCase({"top_logprobs",
           Sprintf("float32/n=%d/%s", n, ShapeName(dims)),
           {{logits}},
           {n},
           check_last_row,
           2});
}

[[maybe_unused]] const bool kAdded = [] {
  const Request no_k, k50{0.8F, 50}, greedy{0};
  for (const int64_t rows : {1, 8, 64, 256, 1024}) {
    const DDim dims = {rows, 128256};
    Add("peaked,k=50", {{k50}}, dims);
    Add("peaked,no-k", {{no_k}}, dims);
    Add("k=50", {{k50}, DataType::BFLOAT16}, dims);
    Add("no-k", {{no_k}, DataType::BFLOAT16}, dims);
    Add("flat,k=50", {{k50}, DataType::FLOAT32, 1}, dims);
    Add("flat,no-k", {{no_k}, DataType::FLOAT32, 1}, dims);
    Add("no-logprobs,k=50", {{k50}, DataType::FLOAT32, 4, false}, dims);
    Add("no-logprobs,no-k", {{no_k}, DataType::FLOAT32, 4, false}, dims);
    Add("k=1000", {{{0.8F, 1000}}}, dims);
    Add("k=10000", {{{0.8F, 10000}}}, dims);
    Add("all-equal,k=50", {{k50}, DataType::FLOAT32, 0}, dims);
    Add("half-allowed,k=50", {{k50}, DataType::FLOAT32, 4, true, 0.5}, dims);
    Add("few-allowed,k=50", {{k50}, DataType::FLOAT32, 4, true, 0.001}, dims);
    Add("half-allowed,no-k", {{no_k}, DataType::FLOAT32, 4, true, 0.5}, dims);
    Add("greedy", {{greedy}}, dims);
    Add("mixed", {{k50, no_k, greedy, {1, 0, 1, 0.05F}}}, dims);
    std::vector<Request> one_large(rows, k50);
    one_large.back().top_k = 10000;
    Add("k=50,one-k=10000", {one_large}, dims);
    for (const int n : {20, 1024}) AddTopLogprobs(n, dims);
  }
  for (const DDim& dims : std::vector<DDim>{{65536, 32},
                                            {128, 256},
                                            {4096, 1024},
                                            {512, 1024},
                                            {1024, 2048},
                                            {4096, 2048},
                                            {1, 512},
                                            {1, 1024},
                                            {4096, 8192}}) {
    Add("small,no-k", {{no_k}}, dims);
    Add("small,k=20", {{{0.8F, 20}}}, dims);
    AddTopLogprobs(20, dims);
  }
  // Between the shapes above, where tuning for those alone would show.
  for (const DDim& dims : std::vector<DDim>{{3, 151936},
                                            {20, 151936},
                                            {150, 151936},
                                            {1, 32000},
                                            {256, 32000},
                                            {64, 50257},
                                            {40, 262144}}) {
    Add("others,k=50", {{k50}}, dims);
    Add("others,no-k", {{no_k}}, dims);
  }
  return true;
}();

}  // namespace
}  // namespace phi::bench
