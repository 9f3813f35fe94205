#include "phi/c_api.h"

#include <list>
#include <thread>

#include "phi/core/logging.h"
#include "tests/support/backends.h"
#include "tests/support/process.h"
#include "tests/support/tensors.h"

namespace phi::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

#define EXPECT_OK(call) EXPECT_EQ(call, PHI_OK) << phi_last_error()

testing::AssertionResult Failed(phi_status status, phi_status expected, const std::string& text) {
  if (status == expected && std::string(phi_last_error()).find(text) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "status " << status << ": " << phi_last_error();
}

phi_value Integer(int64_t value) { return {PHI_VALUE_INT, {value}}; }

void* StreamOf(const DeviceContext& ctx) {
  const auto* gpu = dynamic_cast<const GPUContext*>(&ctx);
  return gpu != nullptr ? gpu->stream() : nullptr;
}

// A call of top_p_sampling on two one-hot rows. The fixture's C++ context lends memory and a
// stream.
class CApi : public OnEachBackend {
 protected:
  void SetUp() override {
    OnEachBackend::SetUp();
    if (IsSkipped()) return;
    EXPECT_OK(phi_context_create(device(), nullptr, &context));
    EXPECT_OK(phi_op_find("top_p_sampling", &op));
    x = Filled(DataType::FLOAT32, {2, 3}, {0, 1, 0, 0, 0, 1});
    ps = Filled(DataType::FLOAT32, {2}, {0.5, 0.5});
    out = Filled(DataType::FLOAT32, {2, 1}, {-7, -7});
    ids = Filled(DataType::INT64, {2, 1}, {-7, -7});
    call = {{inputs, 2, attributes, 3}, outputs, 2, nullptr, nullptr, stream(), nullptr, 0};
  }
  void TearDown() override { phi_context_destroy(context); }

  DLDevice device() const { return {backend() == Backend::GPU ? kDLCUDA : kDLCPU, 0}; }
  void* stream() const { return StreamOf(ctx()); }

  phi_tensor Filled(DataType dtype, const DDim& dims, const std::vector<double>& values) {
    DenseTensor& tensor = tensors_.emplace_back(ToDevice(ctx(), HostTensor(dtype, dims, values)));
    const DLDataType type = {dtype == DataType::FLOAT32 ? uint8_t{kDLFloat} : uint8_t{kDLInt},
                             static_cast<uint8_t>(8 * SizeOf(dtype)), 1};
    return {{tensor.data(), device(), dims.size(), type, const_cast<int64_t*>(tensor.dims().Get()),
             nullptr, 0},
            0};
  }
  std::vector<double> Read(const phi_tensor& view) const {
    for (const DenseTensor& tensor : tensors_) {
      if (tensor.data() == view.dl.data) return AsDoubles(ToHost(ctx(), tensor));
    }
    return {};
  }
  phi_status Run() const { return phi_op_call(op, context, &call); }

  // Runs with `field` changed, and then puts it back.
  template <typename Field, typename Value>
  void ExpectRefused(Field& field, Value value, const char* text,
                     phi_status status = PHI_INVALID_ARGUMENT) {
    const Field good = std::exchange(field, value);
    EXPECT_TRUE(Failed(Run(), status, text));
    field = good;
    EXPECT_THAT(Read(ids), ElementsAre(-7, -7)) << text;
  }

  phi_context* context = nullptr;
  const phi_op* op = nullptr;
  phi_tensor x{}, ps{}, out{}, ids{};
  phi_input inputs[2] = {{&x, 1}, {&ps, 1}};
  phi_value attributes[3] = {};
  const phi_tensor* outputs[2] = {&out, &ids};
  phi_call call{};

 private:
  std::list<DenseTensor> tensors_;
};
PHI_RUN_ON_EACH_BACKEND(CApi);

TEST_P(CApi, HonoursStridesAndByteOffsets) {
  int64_t shape[] = {2, 2};
  int64_t strides[] = {3, 1};
  x.dl.shape = shape;
  x.dl.strides = strides;
  x.dl.byte_offset = sizeof(float);
  x.flags = PHI_TENSOR_READ_ONLY;
  EXPECT_OK(Run());
  EXPECT_THAT(Read(ids), ElementsAre(0, 1));
}

TEST_P(CApi, BadInputIsNamedAndTheContextStaysUsable) {
  int64_t negative[] = {-3, 1};
  int64_t short_shape[] = {1, 1};
  const DLDeviceType elsewhere = backend() == Backend::GPU ? kDLCPU : kDLCUDA;
  ExpectRefused(call.arguments.input_count, 1, "input ps is missing");
  ExpectRefused(call.arguments.input_count, 5, "4 inputs, but was given 5");
  ExpectRefused(call.arguments.inputs, nullptr, "array of 2 inputs is null");
  ExpectRefused(call.output_count, 1, "output ids is missing");
  ExpectRefused(inputs[1].tensors, nullptr, "ps: its array of tensors is null");
  ExpectRefused(x.dl.data, nullptr, "x needs 24 bytes");
  ExpectRefused(x.dl.shape, nullptr, "x: its shape is null");
  ExpectRefused(x.dl.shape, &negative[0], "x: its shape [-3, 1] has a negative extent");
  ExpectRefused(x.dl.strides, &negative[0],
                "x: shape [2, 3] needs one stride per axis and none negative");
  ExpectRefused(x.dl.ndim, 12, "x: a shape's rank");
  ExpectRefused(x.dl.dtype.lanes, 4, "x: no dtype");
  ExpectRefused(x.dl.dtype.code, kDLInt, "x is int32", PHI_NOT_FOUND);
  ExpectRefused(ps.dl.device.device_type, elsewhere, "ps must be on");
  ExpectRefused(ps.dl.device.device_type, kDLVulkan, "ps: DLPack's device type 7");
  ExpectRefused(out.flags, PHI_TENSOR_READ_ONLY, "out: it is an output, but is read-only");
  ExpectRefused(out.dl.shape, &short_shape[0], "out needs 8 bytes");
  ExpectRefused(attributes[1], Integer(4), "k must be at most the 3 columns");
  ExpectRefused(attributes[2], Integer(1), "mode: a string is needed, but it is an integer");
  ExpectRefused(attributes[2].kind, PHI_VALUE_STRING, "mode: the string is null");
  ExpectRefused(op, nullptr, "op is null");
  ExpectRefused(context, nullptr, "context is null");
  EXPECT_OK(Run());
  EXPECT_THAT(Read(ids), ElementsAre(1, 2));
}

TEST_P(CApi, TheCallbackSuppliesOnlyWhatIsMissingAndProduced) {
  struct Supplier {
    const phi_tensor* topk_ids;
    phi_status status;
    std::vector<std::string> asked;
  };
  const phi_tensor topk_ids = Filled(DataType::INT64, {2, 2}, {-7, -7, -7, -7});
  Supplier supplier{&topk_ids, PHI_OK, {}};
  call.supply_user_data = &supplier;
  call.supply = [](void* user_data, size_t output, const phi_shape* shape,
                   const phi_tensor** tensor) {
    auto& self = *static_cast<Supplier*>(user_data);
    self.asked.push_back(
        Sprintf("%d %s %d", output, DDim(shape->extents, shape->rank), shape->dtype.bits));
    if (output == 3) *tensor = self.topk_ids;
    return self.status;
  };
  attributes[1] = Integer(2);
  ExpectRefused(supplier.status, PHI_RESOURCE_EXHAUSTED, "topk_scores: the supply callback failed",
                PHI_RESOURCE_EXHAUSTED);
  supplier.asked.clear();
  EXPECT_OK(Run());
  attributes[1] = Integer(0);
  EXPECT_OK(Run());
  EXPECT_THAT(supplier.asked, ElementsAre("2 [2, 2] 32", "3 [2, 2] 64"));
  EXPECT_THAT(Read(topk_ids), ElementsAre(1, 0, 2, 0));
}

TEST_P(CApi, AnswersShapeAndWorkspaceQueriesWithoutData) {
  x.dl.data = ps.dl.data = nullptr;
  phi_shape shapes[4];
  EXPECT_OK(phi_op_infer_shapes(op, &call.arguments, shapes, 4));
  EXPECT_EQ(DDim(shapes[1].extents, shapes[1].rank), DDim({2, 1}));
  EXPECT_EQ(shapes[1].dtype.code, kDLInt);
  EXPECT_EQ(shapes[2].rank, -1);
  EXPECT_TRUE(Failed(phi_op_infer_shapes(op, &call.arguments, shapes, 3), PHI_INVALID_ARGUMENT,
                     "4 outputs"));
  size_t bytes = 1;
  EXPECT_OK(phi_op_workspace_bytes(op, context, &call.arguments, &bytes));
  EXPECT_EQ(bytes, 0);
}

TEST_P(CApi, SeedsAndReportsDataFaults) {
  std::vector<double> rows(1000, 1e-3);
  rows.resize(2000, 0);
  x = Filled(DataType::FLOAT32, {2, 1000}, rows);
  const auto draws_from = [&](uint64_t seed) {
    EXPECT_OK(phi_context_seed(context, seed));
    EXPECT_OK(Run());
    return Read(ids);
  };
  EXPECT_EQ(draws_from(1), draws_from(1));
  EXPECT_NE(draws_from(1), draws_from(2));
  for (const uint32_t expected : {uint32_t{PHI_FAULT_SAMPLING_ROW}, 0U}) {
    uint32_t faults = 9;
    EXPECT_OK(phi_context_take_data_faults(context, stream(), &faults));
    EXPECT_EQ(faults, expected);
  }
  const phi_tensor word = Filled(DataType::INT32, {1}, {9});
  EXPECT_OK(Run());
  EXPECT_OK(
      phi_context_take_data_faults_async(context, stream(), static_cast<uint32_t*>(word.dl.data)));
  EXPECT_THAT(Read(word), ElementsAre(1));
}

TEST_P(CApi, ThreadsShareAContextAndLoseNoDrawOrFault) {
  constexpr int kThreads = 8, kCalls = 200;
  struct Own {
    phi_tensor x, out, ids;
  };
  std::vector<Own> owns;
  for (int t = 0; t < kThreads; ++t) {
    std::vector<double> rows(size_t{2} * kThreads, 0);  // the second has no mass
    rows[t] = 1;
    owns.push_back({Filled(DataType::FLOAT32, {2, kThreads}, rows),
                    Filled(DataType::FLOAT32, {2, 1}, {-7, -7}),
                    Filled(DataType::INT64, {2, 1}, {-7, -7})});
  }
  x = Filled(DataType::FLOAT32, {2, 1000}, std::vector<double>(2000, 1e-3));
  ctx().Wait();

  const auto call_on_new_stream = [&](const Own& own) {
    const std::unique_ptr<DeviceContext> lender = MakeContext(backend());
    const phi_input own_inputs[] = {{&own.x, 1}, {&ps, 1}};
    const phi_tensor* own_outputs[] = {&own.out, &own.ids};
    phi_call own_call = call;
    own_call.arguments.inputs = own_inputs;
    own_call.outputs = own_outputs;
    own_call.stream = StreamOf(*lender);
    for (int i = 0; i < kCalls; ++i) EXPECT_OK(phi_op_call(op, context, &own_call));
    EXPECT_OK(phi_context_wait(context, own_call.stream));
  };
  EXPECT_OK(phi_context_seed(context, 1));
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (const Own& own : owns) threads.emplace_back(call_on_new_stream, own);
  for (std::thread& thread : threads) thread.join();

  for (int t = 0; t < kThreads; ++t) EXPECT_THAT(Read(owns[t].ids), ElementsAre(t, 0));
  uint32_t faults = 0;
  EXPECT_OK(phi_context_take_data_faults(context, stream(), &faults));
  EXPECT_EQ(faults, PHI_FAULT_SAMPLING_ROW);

  // The generator stands where as many calls from one thread leave it.
  EXPECT_OK(Run());
  const std::vector<double> next_draw = Read(ids);
  EXPECT_OK(phi_context_seed(context, 1));
  for (int i = 0; i <= kThreads * kCalls; ++i) EXPECT_OK(Run());
  EXPECT_EQ(Read(ids), next_draw);
}

// test_fill stages its result in scratch.
TEST_P(CApi, ScratchComesFromTheWorkspaceOrElseTheCallbacks) {
  struct Arena {
    void* block;
    std::vector<std::pair<size_t, void*>> events;  // bytes, or 0 for a release; and the stream
  };
  const Allocator::AllocationPtr memory = ctx().AllocScratch(64);
  Arena arena{memory->ptr(), {}};
  const phi_allocator allocator{[](void* user_data, size_t bytes, void* on) {
                                  static_cast<Arena*>(user_data)->events.emplace_back(bytes, on);
                                  return static_cast<Arena*>(user_data)->block;
                                },
                                [](void* user_data, void* /*block*/, void* on) {
                                  static_cast<Arena*>(user_data)->events.emplace_back(0, on);
                                },
                                &arena};
  phi_context_destroy(context);
  EXPECT_OK(phi_context_create(device(), &allocator, &context));
  EXPECT_OK(phi_load_plugin(BuiltFile("lib/libtest_kernels_plugin.so").c_str()));
  EXPECT_OK(phi_op_find("test_fill", &op));
  attributes[0] = Integer(2);
  attributes[1].kind = PHI_VALUE_DTYPE;
  attributes[1].as.dtype = ids.dl.dtype;
  call = {
      {nullptr, 0, attributes, 2}, &outputs[1], 1, nullptr, nullptr, stream(), memory->ptr(), 8};

  EXPECT_TRUE(Failed(Run(), PHI_RESOURCE_EXHAUSTED, "16 bytes of scratch"));
  EXPECT_OK(phi_op_workspace_bytes(op, context, &call.arguments, &call.workspace_bytes));
  EXPECT_OK(Run());
  EXPECT_THAT(Read(ids), ElementsAre(8, 8));
  EXPECT_TRUE(arena.events.empty());

  call.workspace = nullptr;
  call.workspace_bytes = 0;
  EXPECT_OK(Run());
  EXPECT_THAT(arena.events, ElementsAre(testing::Pair(16, stream()), testing::Pair(0, stream())));
  arena.block = nullptr;
  EXPECT_TRUE(Failed(Run(), PHI_RESOURCE_EXHAUSTED, "did not supply 16 bytes"));
  EXPECT_OK(phi_context_wait(context, stream()));
}

TEST(CApiLibrary, ListsOpsWithTheirSchemas) {
  std::vector<std::string> names;
  while (const char* name = phi_op_name(names.size())) names.emplace_back(name);
  EXPECT_EQ(names, ListOps());
  const phi_op* op = nullptr;
  EXPECT_OK(phi_op_find("top_p_sampling", &op));
  const phi_schema& schema = *phi_op_schema(op);
  EXPECT_STREQ(schema.inputs[2].name, "threshold");
  EXPECT_EQ(schema.inputs[2].flags, PHI_ARGUMENT_OPTIONAL | PHI_ARGUMENT_OR_FLOAT32);
  EXPECT_EQ(schema.attributes[0].default_value.as.integer, -1);
  EXPECT_STREQ(schema.attributes[2].default_value.as.string, "truncated");
  EXPECT_EQ(schema.output_count, 4);
  EXPECT_STREQ(phi_version(), GetBuildInfo().version);
}

TEST(CApiLibrary, EachThreadKeepsItsOwnError) {
  const phi_op* op = nullptr;
  EXPECT_TRUE(Failed(phi_op_find("mine", &op), PHI_NOT_FOUND, "\"mine\""));
  std::thread([] {
    EXPECT_STREQ(phi_last_error(), "");
    phi_context* context = nullptr;
    EXPECT_TRUE(Failed(phi_context_create({kDLCUDA, 100}, nullptr, &context), PHI_UNAVAILABLE,
                       "no GPU 100"));
    EXPECT_TRUE(Failed(phi_set_flag("theirs", "1"), PHI_NOT_FOUND, "theirs"));
  }).join();
  EXPECT_THAT(phi_last_error(), HasSubstr("\"mine\""));
}

TEST(CApiLibrary, LogsThroughTheHostsCallback) {
  std::string log;
  phi_set_log_callback(
      [](void* user_data, int32_t severity, const char*, int32_t, const char* text) {
        *static_cast<std::string*>(user_data) += Sprintf("%d %s", severity, text);
      },
      &log);
  LOG(WARNING) << "heard";
  phi_set_log_callback(nullptr, nullptr);
  LOG(INFO) << "not heard";
  EXPECT_EQ(log, "1 heard");
}

}  // namespace
}  // namespace phi::test
