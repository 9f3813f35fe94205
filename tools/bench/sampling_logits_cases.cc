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
};

// Throws unless token `id` is among those kept, and `logprob` is its log-softmax.
void CheckRow(const std::vector<double>& row, const Request& request, int64_t id, double logprob) {
  const double logit = row.at(id);
  const size_t k = request.temperature <= 0 ? 1 : request.top_k > 0 ? request.top_k : row.size();
  std::vector<double> top = row;
  std::nth_element(top.begin(), top.begin() + (k - 1), top.end(), std::greater<>());
  top.resize(k);
  const double best = *std::max_element(top.begin(), top.end());
  const auto weight = [&](double value) {
    return value == best ? 1 : std::exp((value - best) / request.temperature);
  };
  double ahead = 0, total = 0, raw_total = 0;
  for (const double value : top) {
    total += weight(value);
    ahead += value > logit ? weight(value) : 0;
  }
  PADDLE_ENFORCE(logit >= top.back() && ahead < (request.top_p + 1e-5) * total &&
                     weight(logit) >= request.min_p,
                 errors::Fatal("token %d was drawn, but is not among those kept", id));
  if (std::isnan(logprob)) return;
  for (const double value : row) raw_total += std::exp(value - best);
  CheckClose(logprob, logit - best - std::log(raw_total), DataType::FLOAT32, 1);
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
  }

  void Run(int copy) override {
    Tensors& t = copies_[copy];
    op_(ctx_, {t.logits, temperature_, top_k_, top_p_, min_p_}, {},
        {&t.ids, settings_.has_logprobs ? &t.logprobs : nullptr});
  }

  // The last rows, up to 16 of them.
  void Check() override {
    PADDLE_ENFORCE_EQ(ctx_.TakeDataFaults(), 0, errors::Fatal("a row was reported as unusable"));
    const Tensors& t = copies_[0];
    for (int64_t r = std::max<int64_t>(dims_[0] - 16, 0); r < dims_[0]; ++r) {
      HostTensors host;
      for (const DenseTensor& tensor : {t.logits.Slice(r, r + 1), t.ids, t.logprobs})
        host.Add(ctx_, tensor);
      std::vector<double> row(dims_[1]);
      for (int64_t i = 0; i < dims_[1]; ++i) row[i] = host.At(0, i);
      CheckRow(row, RequestOf(r), host[1].data<int64_t>()[r],
               settings_.has_logprobs ? host.At(2, r) : NAN);
    }
  }

 private:
  struct Tensors {
    DenseTensor logits, ids, logprobs;
  };

  const Request& RequestOf(int64_t row) const {
    return settings_.requests[row % settings_.requests.size()];
  }

  template <typename T>
  DenseTensor PerRow(T Request::* setting) const {
    std::vector<T> values(dims_[0]);
    for (int64_t r = 0; r < dims_[0]; ++r) values[r] = RequestOf(r).*setting;
    DenseTensor tensor;
    Copy(ctx_, DenseTensor::Borrow(values.data(), CPUPlace(), {kDataTypeOf<T>, {dims_[0]}}),
         ctx_.GetPlace(), true, &tensor);
    return tensor;
  }

  const GPUContext& ctx_;
  const Op op_ = FindOp("sample_logits");
  Settings settings_;
  DDim dims_;
  DenseTensor temperature_, top_k_, top_p_, min_p_;
  std::vector<Tensors> copies_;
};

void Add(const char* variation, const Settings& settings, const DDim& dims) {
  AllCases().push_back(
      {Sprintf("sample_logits/%s/%s/%s", settings.dtype, variation, ShapeName(dims)),
       product(dims) * SizeOf(settings.dtype), [=](const GPUContext& ctx, int copies) {
         return std::make_unique<LogitsWorkload>(ctx, settings, dims, copies);
       }});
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
    Add("greedy", {{greedy}}, dims);
    Add("mixed", {{k50, no_k, greedy, {1, 0, 1, 0.05F}}}, dims);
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
