#include <algorithm>
#include <numeric>
#include <random>

#include "tools/bench/op_workload.h"

namespace phi::bench {
namespace {

using Integers = std::vector<int64_t>;

struct Gates {
  int64_t slots;
  int experts;
  double skew;  // the share of the ids that name one expert
};

// assign_pos or moe_sort, in int64.
class Grouping final : public Workload {
 public:
  Grouping(const GPUContext& ctx, const char* op, const Gates& gates, int copies)
      : ctx_(ctx), op_(FindOp(op)), experts_(gates.experts), ids_(gates.slots), calls_(copies) {
    std::mt19937 random(gates.slots);
    Integers ends(experts_);
    for (int64_t& id : ids_) {
      id = std::bernoulli_distribution(gates.skew)(random)
               ? 1
               : static_cast<int64_t>(random() % experts_);
      ++ends[id];
    }
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    for (Call& call : calls_) {
      Copy(ctx, OnHost(ids_), ctx.GetPlace(), true, &call.ids);
      Copy(ctx, OnHost(ends), ctx.GetPlace(), true, &call.ends);
    }
    const size_t scratch = FindOp("moe_sort").WorkspaceBytes(ctx, {calls_[0].ids}, {experts_});
    workspace_ = ctx.AllocScratch(scratch);
    ctx_.SetWorkspace(workspace_->ptr(), scratch);
  }

  void Run(int copy) override {
    Call& call = calls_[copy];
    if (op_.schema().outputs.size() == 1) {
      Integers length = {call.ids.numel()};
      op_(ctx_, {call.ids, call.ends, OnHost(length)}, {}, {&call.positions});
    } else {
      op_(ctx_, {call.ids}, {experts_},
          {&call.counts, &call.offsets, &call.positions, &call.ranks});
    }
  }

  void Check() override {
    Integers expected(ids_.size());
    std::iota(expected.begin(), expected.end(), 0);
    std::sort(expected.begin(), expected.end(),
              [&](auto a, auto b) { return std::pair(ids_[a], a) < std::pair(ids_[b], b); });
    DenseTensor positions;
    Copy(ctx_, calls_[0].positions, CPUPlace(), true, &positions);
    PADDLE_ENFORCE(std::equal(expected.begin(), expected.end(), positions.data<int64_t>()),
                   errors::Fatal("the positions are not those of a stable sort"));
  }

 private:
  struct Call {
    DenseTensor ids, ends, counts, offsets, positions, ranks;
  };

  static DenseTensor OnHost(Integers& values) {
    return DenseTensor::Borrow(values.data(), CPUPlace(),
                               {DataType::INT64, {static_cast<int64_t>(values.size())}});
  }

  GPUContext ctx_;
  Allocator::AllocationPtr workspace_;
  Op op_;
  int experts_;
  Integers ids_;
  std::vector<Call> calls_;
};

void AddGrouping(const Gates& gates) {
  for (const auto& [op, tensors] : {std::pair("assign_pos", 2), {"moe_sort", 3}}) {
    AllCases().push_back({Sprintf("%s/%d/%d-experts%s", op, gates.slots, gates.experts,
                                  gates.skew > 0 ? "/skewed" : ""),
                          tensors * gates.slots * sizeof(int64_t),
                          [gates, op = op](const GPUContext& ctx, int copies) {
                            return std::make_unique<Grouping>(ctx, op, gates, copies);
                          }});
  }
}

void AddCounting(int64_t slots, int experts) {
  const Noise ids{DataType::INT64, {slots}, experts};
  AddCase({"number_count",
           Sprintf("%d/%d-experts", slots, experts),
           {{ids}},
           {experts},
           [=](const HostTensors& inputs, const HostTensors& outputs) {
             const auto* begin = inputs[0].data<int64_t>();
             PADDLE_ENFORCE_EQ(outputs[0].data<int64_t>()[1], std::count(begin, begin + slots, 1),
                               errors::Fatal("a count is wrong"));
           }});
}

[[maybe_unused]] const bool kAdded = [] {
  for (const int64_t slots : {256, 4096, 16384, 65536, 1 << 18, 1 << 20, 1 << 22}) {
    for (const int experts : {8, 64, 256, 1024, 20000}) AddGrouping({slots, experts, 0});
    AddGrouping({slots, 256, 0.9});
    AddCounting(slots, 256);
  }
  return true;
}();

}  // namespace
}  // namespace phi::bench
