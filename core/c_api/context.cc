#include "core/c_api/context.h"

#include "core/c_api/dlpack.h"
#include "core/c_api/status.h"

using phi::DeviceContext;
using phi::c_api::Guarded;
using phi::c_api::NotNull;

static_assert(PHI_FAULT_SAMPLING_ROW == phi::kSamplingRowFault &&
              PHI_FAULT_EMBEDDING_ID == phi::kEmbeddingIdFault &&
              PHI_FAULT_SEQUENCE_OFFSETS == phi::kSequenceOffsetsFault &&
              PHI_FAULT_CACHE_INDEX == phi::kCacheIndexFault &&
              PHI_FAULT_POSITION == phi::kPositionFault &&
              PHI_FAULT_QUANTIZATION == phi::kQuantizationFault &&
              PHI_FAULT_ROUTING == phi::kRoutingFault);

struct phi_block {
  phi::DenseTensor bytes;
};

namespace {

class CallbackAllocator final : public phi::Allocator {
 public:
  CallbackAllocator(const phi_allocator& callbacks, const phi::Place& place)
      : callbacks_(callbacks), place_(place) {
    PADDLE_ENFORCE(callbacks.allocate != nullptr && callbacks.release != nullptr,
                   phi::errors::InvalidArgument("an allocator needs both allocate and release"));
  }

  AllocationPtr Allocate(size_t bytes) override { return AllocateOnStream(bytes, nullptr); }

  AllocationPtr AllocateOnStream(size_t bytes, phi::gpuStream_t stream) override {
    void* block = callbacks_.allocate(callbacks_.user_data, bytes, stream);
    if (block == nullptr) return nullptr;
    return {new phi::Allocation(block, bytes, place_),
            [callbacks = callbacks_, stream](phi::Allocation* allocation) {
              callbacks.release(callbacks.user_data, allocation->ptr(), stream);
              delete allocation;
            }};
  }

 private:
  phi_allocator callbacks_;
  phi::Place place_;
};

template <typename Use>
phi_status WithContext(phi_context* context, void* stream, Use use) {
  return Guarded([&] { NotNull(context, "context")->OnStream(stream, use); });
}

}  // namespace

phi_status phi_context_create(DLDevice device, const phi_allocator* allocator,
                              phi_context** context) {
  return Guarded([&] {
    *NotNull(context, "context") = nullptr;
    const phi::Place place = phi::c_api::FromDLPack(device);
    auto created = std::make_unique<phi_context>();
    if (allocator) created->allocator = std::make_unique<CallbackAllocator>(*allocator, place);
    if (is_gpu_place(place)) {
      created->gpu.emplace(place, /*init=*/false).SetAllocator(created->allocator.get());
      created->spare_gpu = created->gpu;
    } else {
      created->cpu.emplace().SetAllocator(created->allocator.get());
    }
    *context = created.release();
  });
}

void phi_context_destroy(phi_context* context) { delete context; }

phi_status phi_context_seed(phi_context* context, uint64_t seed) {
  return WithContext(context, nullptr,
                     [&](const DeviceContext& ctx) { ctx.GetGenerator()->SetCurrentSeed(seed); });
}

phi_status phi_context_set_dependent_launch(phi_context* context, int32_t enabled) {
  return Guarded([&] {
    auto& gpu = NotNull(context, "context")->gpu;
    if (gpu) gpu->SetDependentLaunch(enabled != 0);
    context->spare_gpu = gpu;
  });
}

phi_status phi_context_wait(phi_context* context, void* stream) {
  return WithContext(context, stream, [](const DeviceContext& ctx) { ctx.Wait(); });
}

phi_status phi_context_take_data_faults(phi_context* context, void* stream, uint32_t* faults) {
  return WithContext(context, stream, [&](const DeviceContext& ctx) {
    uint32_t& destination = *NotNull(faults, "faults");
    destination = ctx.TakeDataFaults();
  });
}

phi_status phi_context_take_data_faults_async(phi_context* context, void* stream,
                                              uint32_t* destination) {
  return WithContext(context, stream, [&](const DeviceContext& ctx) {
    ctx.TakeDataFaultsAsync(NotNull(destination, "destination"));
  });
}

phi_status phi_block_allocate(phi_context* context, void* stream, size_t bytes, phi_block** block) {
  return WithContext(context, stream, [&](const DeviceContext& ctx) {
    *NotNull(block, "block") = nullptr;
    phi::DenseTensor tensor;
    ctx.Alloc<uint8_t>(&tensor.Resize({static_cast<int64_t>(bytes)}));
    *block = new phi_block{tensor};
  });
}

void* phi_block_data(const phi_block* block) {
  return block ? block->bytes.Holder()->ptr() : nullptr;
}

void phi_block_release(phi_block* block) { delete block; }
