#include "phi/core/generator.h"

#include <pthread.h>

#include <algorithm>
#include <random>

#include "core/context/gpu_device.h"
#include "phi/common/enforce.h"

namespace phi {
namespace {

constexpr int kSlotsPerPage = 1024;
constexpr size_t kPageBytes = kSlotsPerPage * sizeof(kps::ReplaySlot);
constexpr uint64_t kWordsPerBlock = 4;

uint64_t EntropySeed() {
  std::random_device entropy;
  return uint64_t{entropy()} << 32 | entropy();
}

// How many forks lie between this process and the first one that asked.
uint64_t ForkCount() {
  static uint64_t count = 0;  // a child has one thread when it counts
  [[maybe_unused]] static const int status = pthread_atfork(nullptr, nullptr, [] { ++count; });
  return count;
}

}  // namespace

Generator::Generator() : state_{EntropySeed(), 0}, forks_at_entropy_(ForkCount()) {}

// A forked child starts with its parent's state, and would draw what its siblings do. It cannot use
// its parent's CUDA context, so the replay slots are left alone.
std::unique_lock<std::mutex> Generator::LockState() const {
  std::unique_lock lock(mutex_);
  if (forks_at_entropy_ && *forks_at_entropy_ != ForkCount()) {
    state_ = {EntropySeed(), 0};
    forks_at_entropy_ = ForkCount();
  }
  return lock;
}

std::pair<uint64_t, uint64_t> Generator::IncrementOffset(uint64_t increment) {
  const auto lock = LockState();
  return {state_.seed, std::exchange(state_.offset, state_.offset + increment)};
}

// cuRAND keeps offset / 4 in the half of the counter where a stream keeps `call`. So taking one
// whole block of offsets keeps our kernels and those that use IncrementOffset apart.
kps::RandomStream Generator::NextStream() {
  const auto lock = LockState();
  const uint64_t call = (state_.offset + kWordsPerBlock - 1) / kWordsPerBlock;
  state_.offset = (call + 1) * kWordsPerBlock;
  return {state_.seed, call};
}

Generator::GeneratorState Generator::GetState() const {
  const auto lock = LockState();
  return state_;
}

void Generator::SetState(const GeneratorState& state) { Reset(state, /*is_from_entropy=*/false); }

void Generator::Reset(const GeneratorState& state, bool is_from_entropy) {
  const auto lock = LockState();
  for (const SlotPage& page : pages_) page.device->WaitForAllStreams();
  state_ = state;
  forks_at_entropy_ = is_from_entropy ? std::optional(ForkCount()) : std::nullopt;
  for (const SlotPage& page : pages_) Restart(page);
}

uint64_t Generator::Seed() {
  const uint64_t seed = EntropySeed();
  Reset({seed, 0}, /*is_from_entropy=*/true);
  return seed;
}

kps::RandomSource Generator::NewReplaySlot(const std::shared_ptr<detail::GpuDevice>& device,
                                           gpuStream_t stream) {
  const auto lock = LockState();
  PADDLE_ENFORCE(slots_made_ < kps::kMaxReplaySlots,
                 errors::ResourceExhausted("a generator serves at most %d captured calls",
                                           kps::kMaxReplaySlots));
  auto page = std::find_if(pages_.begin(), pages_.end(), [&](const SlotPage& candidate) {
    return candidate.device == device && candidate.used < kSlotsPerPage;
  });
  if (page == pages_.end()) {
    const SlotPage fresh{device, device->AllocateState(kPageBytes), 0};
    Restart(fresh);
    page = pages_.insert(pages_.end(), fresh);
  }
  device->KeepForGraph(page->slots, stream);
  auto* slot = static_cast<kps::ReplaySlot*>(page->slots.get()) + page->used++;
  return kps::RandomSource::Captured(slot, slots_made_++);
}

void Generator::Restart(const SlotPage& page) const {
  const std::vector<kps::ReplaySlot> slots(kSlotsPerPage, {state_.seed, 0});
  page.device->WriteState(page.slots.get(), slots.data(), kPageBytes);
}

}  // namespace phi
