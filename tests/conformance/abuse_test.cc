// Whatever an op is given, it either refuses and writes nothing, or stays inside its outputs.
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <list>

#include "core/c_api/comm.h"
#include "core/c_api/dlpack.h"
#include "phi/core/logging.h"
#include "tests/conformance/staged_call.h"
#include "tests/conformance/wild_call.h"

namespace phi::test {
namespace {

constexpr double kMostBytes = 1 << 21;

// The bytes from the first element to the end of the last; -1 if that is no size worth having.
int64_t SpanOf(const WildTensor& tensor) {
  double elements = 1, span = 1;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const auto extent = static_cast<double>(tensor.shape[axis]);
    if (extent <= 0) return extent == 0 ? 0 : -1;
    elements *= extent;
    span = tensor.strides.empty()
               ? elements
               : span + (extent - 1) * std::abs(static_cast<double>(tensor.strides[axis]));
  }
  const auto width = static_cast<double>(SizeOf(tensor.dtype));
  return std::max(elements, span) * width <= kMostBytes ? static_cast<int64_t>(span * width) : -1;
}

// A WildTensor between guard bands. One that is too large is null, and so must be refused.
class PlacedTensor {
 public:
  PlacedTensor(const DeviceContext& ctx, const WildTensor& wild, bool belongs_on_host)
      : wild_(wild),
        ctx_(belongs_on_host == wild.is_on_other_device ? ctx : Host()),
        size_(wild.is_null ? 0 : std::max<int64_t>(SpanOf(wild), 0)),
        memory_(ctx_, {DataType::UINT8, {size_}}, wild.misalignment) {
    if (!wild.bytes.empty()) {
      std::string bytes;
      while (static_cast<int64_t>(bytes.size()) < size_) bytes += wild.bytes;
      CopyBytes(ctx_, data(), bytes.data(), size_);
    }
    before_ = Bytes();
    const bool claims_gpu =
        is_gpu_place(ctx.GetPlace()) ? is_gpu_place(ctx_.GetPlace()) : wild.is_on_other_device;
    c.dl = {data(),
            {claims_gpu ? kDLCUDA : kDLCPU, 0},
            static_cast<int>(wild_.shape.size()),
            c_api::ToDLPack(wild.dtype),
            wild_.shape.data(),
            wild_.strides.empty() ? nullptr : wild_.strides.data(),
            0};
    SetFence(true);
  }

  testing::AssertionResult IsIntact(bool call_succeeded) {
    SetFence(false);
    if (!memory_.GuardsAreIntact()) return testing::AssertionFailure() << "wrote around " << wild_;
    if (!(call_succeeded && is_output) && Bytes() != before_)
      return testing::AssertionFailure() << "wrote to " << wild_;
    return testing::AssertionSuccess();
  }

  phi_tensor c{};
  bool is_output = false;

 private:
  static const DeviceContext& Host() {
    static const CPUContext host;
    return host;
  }

  char* data() { return static_cast<char*>(memory_.tensor().data()); }
  std::string Bytes() { return BytesOf(ToHost(ctx_, memory_.tensor())); }

  // Under AddressSanitizer, this catches stray reads as well.
  void SetFence([[maybe_unused]] bool is_up) {
#ifdef __SANITIZE_ADDRESS__
    if (size_ == 0 || is_gpu_place(ctx_.GetPlace())) return;
    constexpr int kBytes = 128;
    for (const char* fence : {data() - kBytes, data() + size_})
      (is_up ? __asan_poison_memory_region : __asan_unpoison_memory_region)(fence, kBytes);
#endif
  }

  WildTensor wild_;
  const DeviceContext& ctx_;
  int64_t size_;
  GuardedTensor memory_;
  std::string before_;
};

struct Trial {
  // Mostly as asked for, but sometimes spoilt, left out, or one of the other tensors.
  static phi_status Supply(void* self, size_t output, const phi_shape* shape,
                           const phi_tensor** supplied) {
    Trial& trial = *static_cast<Trial*>(self);
    WildTensor wild{
        c_api::FromDLPack(shape->dtype), {shape->extents, shape->extents + shape->rank}, {}, {}};
    if (SpanOf(wild) < 0) return PHI_RESOURCE_EXHAUSTED;
    trial.call.MaybeSpoil(&wild);
    const size_t choice = trial.call.Pick(16);
    if (choice == 0) return PHI_OK;
    PlacedTensor& placed =
        choice == 1 && !trial.tensors.empty()
            ? *std::next(trial.tensors.begin(), trial.call.Pick(trial.tensors.size()))
            : trial.tensors.emplace_back(trial.ctx, wild,
                                         trial.schema.outputs[output].may_be_on_host);
    placed.is_output = true;
    *supplied = &placed.c;
    return PHI_OK;
  }

  phi_status Run(const phi_op* op, phi_context* context) {
    std::vector<std::vector<phi_tensor>> lists(call.inputs.size());
    std::vector<phi_input> inputs;
    for (size_t i = 0; i < lists.size(); ++i) {
      for (const WildTensor& wild : call.inputs[i])
        lists[i].push_back(tensors.emplace_back(ctx, wild, schema.inputs[i].may_be_on_host).c);
      inputs.push_back({lists[i].data(), lists[i].size()});
    }
    phi_call c{};
    c.arguments = {inputs.data(), inputs.size(), call.attributes.data(), call.attributes.size()};
    c.supply = Supply;
    c.supply_user_data = this;
    if (const auto* gpu = dynamic_cast<const GPUContext*>(&ctx)) c.stream = gpu->stream();
    return phi_op_call(op, context, &c);
  }

  const DeviceContext& ctx;
  const OpSchema& schema;
  WildCall call;
  std::list<PlacedTensor> tensors{};
};

using Abuse = KernelFixture;
INSTANTIATE_TEST_SUITE_P(, Abuse, testing::ValuesIn(RegisteredKernels()), TestName);

TEST_P(Abuse, IsRefusedOrStaysInsideTheOutputs) {
  const char* asked = getenv("PHI_ABUSE_TRIALS");
  const int trials = asked ? std::stoi(asked) : 40;
  const phi_op* handle = nullptr;
  phi_context* context = nullptr;
  ASSERT_EQ(phi_op_find(GetParam().op.c_str(), &handle), PHI_OK);
  ASSERT_EQ(
      phi_context_create({backend() == Backend::GPU ? kDLCUDA : kDLCPU, 0}, nullptr, &context),
      PHI_OK);
  const std::shared_ptr<phi_context> owner(context, phi_context_destroy);
  phi_comm twin{std::make_unique<TwinComm>(ctx().GetPlace())};
  ASSERT_EQ(phi_context_set_comm(context, &twin), PHI_OK);

  const Example example = MakeExample(Size::kSmall);
  const uint32_t first_seed = std::hash<std::string>()(TestName({GetParam(), 0}));
  int refused = 0;
  for (int number = 0; number < trials; ++number) {
    Trial trial{ctx(), op().schema(), {op().schema(), example, first_seed + number}};
    for (int change = 0; change < number % 4; ++change) trial.call.Spoil();
    SCOPED_TRACE(Sprintf("trial %d: %s", number, trial.call));
    VLOG(1) << "trial " << number << ": " << trial.call;
    const phi_status status = trial.Run(handle, context);
    refused += status == PHI_OK ? 0 : 1;
    EXPECT_THAT(status, testing::Not(testing::AnyOf(PHI_FATAL, PHI_EXTERNAL, PHI_UNKNOWN)))
        << phi_last_error();
    for (PlacedTensor& tensor : trial.tensors) EXPECT_TRUE(tensor.IsIntact(status == PHI_OK));
    if (HasFailure()) return;
  }
  EXPECT_THAT(refused, testing::AllOf(testing::Gt(0), testing::Lt(trials)));
}

}  // namespace
}  // namespace phi::test
