#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "phi/core/allocator.h"
#include "phi/primitives/random_source.h"

namespace phi {
namespace detail {
class GpuDevice;
}

// Hands each random kernel call a Philox stream of its own. Thread-safe.
class PHI_API Generator {
 public:
  struct GeneratorState {
    uint64_t seed;
    uint64_t offset;
  };

  // Seeded from the system's entropy, and again in each forked child, until it is given a seed.
  Generator();
  explicit Generator(uint64_t seed, int64_t /*device*/ = 0) : state_{seed, 0} {}

  // Returns {seed, offset}, and then adds `increment` to the offset, which counts 32-bit words.
  std::pair<uint64_t, uint64_t> IncrementOffset(uint64_t increment);
  kps::RandomStream NextStream();
  uint64_t Random64() { return NextStream().Block(0).low; }

  uint64_t GetCurrentSeed() const { return GetState().seed; }
  GeneratorState GetState() const;

  // These also send captured calls back to their first replay, since the state has no replay
  // counts. If there are any such calls, they wait for the device, and so must not be made during a
  // capture.
  void SetCurrentSeed(uint64_t seed) { SetState({seed, 0}); }
  void SetState(const GeneratorState& state);
  // Takes a new seed from the system's entropy, and returns it.
  uint64_t Seed();

 private:
  friend class GPUContext;

  struct SlotPage {
    std::shared_ptr<detail::GpuDevice> device;
    std::shared_ptr<void> slots;
    int used;
  };

  kps::RandomSource NewReplaySlot(const std::shared_ptr<detail::GpuDevice>& device,
                                  gpuStream_t stream);
  void Restart(const SlotPage& page) const;

  void Reset(const GeneratorState& state, bool is_from_entropy);
  std::unique_lock<std::mutex> LockState() const;

  mutable std::mutex mutex_;
  mutable GeneratorState state_;
  mutable std::optional<uint64_t> forks_at_entropy_;  // absent while the seed is the caller's
  std::vector<SlotPage> pages_;
  uint64_t slots_made_ = 0;
};

}  // namespace phi
