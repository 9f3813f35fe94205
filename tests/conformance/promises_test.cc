// The promises that hold on both backends.
#include <algorithm>
#include <random>
#include <thread>

#include "tests/conformance/staged_call.h"
#include "tests/support/errors.h"

namespace phi::test {
namespace {

TEST(Conformance, EveryKernelHasARowASchemaAndBothBackends) {
  EXPECT_THAT(KernelFactory::Instance().RegistrationErrors(), testing::IsEmpty());
  const size_t gpu_kernels = *GetBuildInfo().cuda_version ? 1 : 0;  // with a card or without
  for (const auto& [name, kernels] : KernelFactory::Instance().kernels()) {
    EXPECT_EQ(ConformanceRows().count(FindOp(name).schema().name), 1) << name << " has no row";
    for (const auto& [key, kernel] : kernels) {
      EXPECT_EQ(kernels.count({Backend::CPU, key.layout(), key.dtype()}), 1) << kernel;
      EXPECT_EQ(kernels.count({Backend::GPU, key.layout(), key.dtype()}), gpu_kernels) << kernel;
    }
  }
}

using Promise = KernelFixture;
INSTANTIATE_TEST_SUITE_P(, Promise, testing::ValuesIn(RegisteredKernels()), TestName);

TEST_P(Promise, MatchesTheReferenceAtEverySizeAndLeavesItsInputs) {
  for (const Size size : {Size::kEmpty, Size::kSmall, Size::kLarge, Size::kManyRows}) {
    SCOPED_TRACE(Sprintf("size %d", size));
    StagedCall call = Stage(size);
    call.Run();
    row().expect_right(call.example(), call.HostOutputs());
    for (size_t i = 0; i < call.input_count(); ++i) {
      if (!call.tensor(i).meta().valid()) continue;
      EXPECT_TRUE(BytesOf(ToHost(ctx(), call.tensor(i))) == BytesOf(call.example().inputs[i]));
    }
    EXPECT_EQ(ctx().TakeDataFaults(), 0);
  }
}

TEST_P(Promise, GivesTheSameBitsEveryTime) {
  const std::vector<std::string> first = Baseline(Size::kLarge);
  for (int repeat = 0; repeat < 3; ++repeat) EXPECT_TRUE(Baseline(Size::kLarge) == first);
}

TEST_P(Promise, AllocatesTheOutputsThatItsShapeFunctionDescribes) {
  StagedCall call = Stage(Size::kSmall);
  for (DenseTensor* output : call.outputs()) *output = DenseTensor();
  call.Run();
  EXPECT_EQ(call.OutputBytes(), Baseline(Size::kSmall));
}

TEST_P(Promise, DescribesTheDtypesOfItsOutputs) {
  StagedCall call = Stage(Size::kSmall);
  const std::vector<DenseTensorMeta> metas =
      op().InferMeta(call.inputs(), call.example().attributes);
  const Kernel& kernel = KernelFactory::Instance().SelectKernel(GetParam().op, GetParam().key);
  for (size_t i = 0; i < metas.size(); ++i) {
    if (!metas[i].valid()) continue;
    EXPECT_THAT(kernel.OutputAt(i).dtype, testing::AnyOf(metas[i].dtype, DataType::UNDEFINED)) << i;
  }
}

TEST_P(Promise, NeedsNoMoreMemoryThanItsWorkspaceQuerySays) {
  struct Refusing : Allocator {
    AllocationPtr Allocate(size_t /*bytes*/) override { return nullptr; }
  } refusing;
  StagedCall call = Stage(Size::kLarge);
  const size_t bytes = op().WorkspaceBytes(ctx(), call.inputs(), call.example().attributes);
  const Allocator::AllocationPtr workspace = ctx().AllocScratch(bytes);
  const std::unique_ptr<DeviceContext> frugal = MakeContext(backend());
  frugal->SetAllocator(&refusing);
  frugal->SetWorkspace(workspace->ptr(), bytes);
  ctx().Wait();
  call.RunOn(*frugal);
  frugal->Wait();
  EXPECT_TRUE(call.OutputBytes() == Baseline(Size::kLarge));
}

// It counts the blocks that are out, and refuses one request.
struct FailingAllocator : Allocator {
  FailingAllocator(const DeviceContext& source, int successes)
      : source(source), successes(successes) {}

  AllocationPtr Allocate(size_t bytes) override {
    if (successes-- == 0) return nullptr;
    AllocationPtr block = source.AllocScratch(bytes);
    auto release = block.get_deleter();
    ++blocks_out;
    return {block.release(), [this, release](Allocation* allocation) {
              --blocks_out;
              release(allocation);
            }};
  }

  const DeviceContext& source;
  int successes;
  int blocks_out = 0;
};

TEST_P(Promise, SurvivesAFailureOfEachAllocationInTurn) {
  const std::vector<std::string> expected = Baseline(Size::kLarge);
  const std::unique_ptr<DeviceContext> starved =
      backend() == Backend::GPU ? std::make_unique<GPUContext>(gpu()) : MakeContext(backend());
  StagedCall call = Stage(Size::kLarge);
  const auto drop_outputs = [&] {
    for (DenseTensor* output : call.outputs()) *output = DenseTensor();
  };
  drop_outputs();
  for (int successes = 0; !HasFailure(); ++successes) {
    FailingAllocator allocator(ctx(), successes);
    starved->SetAllocator(&allocator);
    bool was_refused = false;
    try {
      call.RunOn(*starved);
    } catch (const EnforceNotMet& error) {
      EXPECT_EQ(error.code(), ErrorCode::RESOURCE_EXHAUSTED) << error.what();
      was_refused = true;
      call.RunOn(*starved);
    }
    EXPECT_TRUE(call.OutputBytes() == expected);
    drop_outputs();
    EXPECT_EQ(allocator.blocks_out, 0);
    EXPECT_EQ(was_refused, allocator.successes < 0);
    if (!was_refused) return;
  }
}

TEST_P(Promise, ANullSideOutputChangesNoOther) {
  const std::vector<std::string> expected = Baseline(Size::kSmall);
  for (size_t left_out = 0; left_out < expected.size(); ++left_out) {
    if (!op().schema().outputs[left_out].is_optional) continue;
    StagedCall call = Stage(Size::kSmall);
    std::vector<DenseTensor*> outputs = call.outputs();
    outputs[left_out] = nullptr;
    op()(ctx(), call.inputs(), call.example().attributes, outputs);
    std::vector<std::string> actual = call.OutputBytes();
    actual[left_out] = expected[left_out];
    EXPECT_EQ(actual, expected);
  }
}

TEST_P(Promise, TakesPointersAlignedOnlyToTheirElement) {
  for (const Size size : {Size::kSmall, Size::kLarge}) {
    const std::vector<std::string> expected = Baseline(size);
    const size_t tensor_count = MakeExample(size).inputs.size() + expected.size();
    for (size_t i = 0; i < tensor_count; ++i) {
      StagedCall call = Stage(size, static_cast<int>(i));
      call.Run();
      if (row().alignment_changes_bits && backend() == Backend::GPU) {
        row().expect_right(call.example(), call.HostOutputs());
      } else {
        EXPECT_TRUE(call.OutputBytes() == expected) << call.SchemaOf(i).name;
      }
    }
  }
}

bool IsAmong(const std::vector<std::string>& inputs, const std::string& input) {
  return std::count(inputs.begin(), inputs.end(), input) > 0;
}

TEST_P(Promise, ReadsStridesRightOrRefusesThem) {
  const std::vector<std::string> expected = Baseline(Size::kSmall);
  for (size_t i = 0; i < op().schema().inputs.size(); ++i) {
    const std::string& name = op().schema().inputs[i].name;
    const DDim contiguous = MakeExample(Size::kSmall).inputs[i].strides();
    for (int axis = 0; axis < contiguous.size(); ++axis) {
      DDim strides = contiguous;
      for (int outer = 0; outer <= axis; ++outer) strides[outer] *= 3;
      StagedCall call = Stage(Size::kSmall);
      call.Restride(i, strides);
      const bool is_leading = row().has_more_strides ? axis + 1 < contiguous.size() : axis == 0;
      if (IsAmong(row().view_inputs, name) && row().strides_change_bits) {
        call.Run();
        row().expect_right(call.example(), call.HostOutputs());
      } else if (call.tensor(i).meta().is_contiguous() || IsAmong(row().view_inputs, name) ||
                 (is_leading && IsAmong(row().row_strided_inputs, name))) {
        call.Run();
        EXPECT_EQ(call.OutputBytes(), expected) << name << " with strides " << strides;
      } else {
        EXPECT_REFUSED(call.Run(), name + " must be contiguous");
      }
    }
  }
}

TEST_P(Promise, ReachesRowsPastTwoToTheThirtyFirstElement) {
  constexpr int64_t kStride = int64_t{1} << 30;
  for (size_t i = 0; i < op().schema().inputs.size(); ++i) {
    const std::string& name = op().schema().inputs[i].name;
    const bool is_exact_view = IsAmong(row().view_inputs, name) && !row().strides_change_bits &&
                               MakeExample(Size::kSmall).inputs[i].dims()[0] == 3;  // rows that fit
    if (!IsAmong(row().row_strided_inputs, name) && !is_exact_view) continue;
    StagedCall call = Stage(Size::kSmall);
    const DenseTensor& source = call.example().inputs[i];
    DenseTensorMeta meta = source.meta();
    meta.strides[0] = kStride;
    DenseTensor spread(meta);
    ctx().Alloc(&spread, meta.dtype);  // on the host, only the pages that are written take memory
    for (int64_t r = 0; r < meta.dims[0]; ++r) {
      const std::string bytes = BytesOf(source.Slice(r, r + 1));
      CopyBytes(ctx(), spread.Slice(r, r + 1).data(), bytes.data(), bytes.size());
    }
    call.tensor(i) = spread;
    call.Run();
    EXPECT_EQ(call.OutputBytes(), Baseline(Size::kSmall)) << call.SchemaOf(i).name;
  }
}

TEST_P(Promise, RefusesEachBadTensorByNameBeforeWriting) {
  const Place elsewhere = backend() == Backend::GPU ? Place(CPUPlace()) : GPUPlace();
  StagedCall call = Stage(Size::kSmall);
  for (size_t i = 0; i < call.tensor_count(); ++i) {
    DenseTensor good = call.tensor(i);
    if (!good.meta().valid()) continue;  // an output that the op never produces
    char* data = static_cast<char*>(good.data());
    const auto expect_refused = [&](void* address, size_t bytes, const Place& place,
                                    const char* rule) {
      call.tensor(i) = {std::make_shared<Allocation>(address, bytes, place), good.meta()};
      EXPECT_REFUSED(call.Run(), GetParam().op + ": " + call.SchemaOf(i).name, rule);
    };
    if (!call.SchemaOf(i).may_be_on_host)
      expect_refused(data, good.capacity(), elsewhere, "must be on");
    expect_refused(data, good.capacity() - 1, good.place(), "bytes");
    expect_refused(nullptr, good.capacity(), good.place(), "has 0");
    if (SizeOf(good.dtype()) > 1)
      expect_refused(data + 1, good.capacity(), good.place(), "aligned");
    call.tensor(i) = good;
  }
  EXPECT_TRUE(call.OutputsAreUntouched());
}

TEST_P(Promise, LeavesTheHandleOfAnOutputThatItRefuses) {
  StagedCall call = Stage(Size::kSmall);
  if (call.input_count() == 0) return;  // nothing to overlap
  // Memory of its own, with room for anything, lets the shape function reshape the output.
  DenseTensor block;
  ctx().Alloc<uint8_t>(&block.Resize({1 << 20}));
  const DenseTensor& first = call.example().inputs[0];
  CopyBytes(ctx(), block.data(), first.data(), first.span_bytes());
  call.tensor(0) = block;
  call.tensor(0).set_meta(first.meta());
  DenseTensor& out = call.tensor(call.input_count()) = block;
  // It starts inside the input, since some ops work in place when both start together.
  const size_t offset = first.span_bytes() > 8 ? 8 : 0;
  out.set_meta({DataType::INT16, {1, 1, 1}, DataLayout::NCHW, offset});
  EXPECT_REFUSED(call.Run(), "must not overlap");
  EXPECT_EQ(out.dims(), DDim({1, 1, 1}));
  EXPECT_EQ(out.dtype(), DataType::INT16);
}

TEST_P(Promise, KeepsBadDataInsideItsOutputs) {
  std::mt19937 random(1);
  for (const Size size : {Size::kSmall, Size::kLarge}) {
    const size_t input_count = MakeExample(size).inputs.size();
    for (size_t i = 0; i < input_count; ++i) {
      if (op().schema().inputs[i].may_be_on_host) continue;  // it is checked, like an attribute
      // All ones is NaN or -1, and random bytes take in infinities and wild ids.
      for (const uint32_t forced_bits : {0xffU, 0U}) {
        Example example = MakeExample(size);
        if (!example.inputs[i].meta().valid()) continue;
        std::generate_n(static_cast<uint8_t*>(example.inputs[i].data()),
                        example.inputs[i].meta().SpanBytes(),
                        [&] { return random() | forced_bits; });
        StagedCall call(ctx(), op(), example);
        call.Run();
        EXPECT_FALSE(call.HostOutputs().empty());
      }
    }
  }
}

TEST_P(Promise, EightThreadsGetTheSerialResults) {
  const std::map<Size, std::vector<std::string>> expected = {
      {Size::kSmall, Baseline(Size::kSmall)}, {Size::kLarge, Baseline(Size::kLarge)}};
  std::vector<std::thread> threads(8);
  for (size_t t = 0; t < threads.size(); ++t) {
    threads[t] = std::thread([&, t] {
      const std::unique_ptr<DeviceContext> own = MakeContext(backend());
      for (size_t step = t; step < t + 4; ++step) {
        const Size size = step % 2 == 0 ? Size::kSmall : Size::kLarge;
        StagedCall call(*own, op(), MakeExample(size));
        call.Run();
        EXPECT_TRUE(call.OutputBytes() == expected.at(size));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace phi::test
