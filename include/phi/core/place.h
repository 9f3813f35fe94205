// Internal names: is_host_place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>

#include "phi/common/macros.h"

namespace phi {

enum class AllocationType : int8_t { UNDEFINED, CPU, GPU, GPUPINNED, XPU, IPU, CUSTOM };

// Where memory lives.
class PHI_API Place {
 public:
  struct Hash {
    size_t operator()(const Place& place) const { return place.Number(); }
  };

  Place() = default;
  explicit Place(AllocationType type, int8_t id = 0) : device(id), type_(type) {}

  AllocationType GetType() const { return type_; }
  int8_t GetDeviceId() const { return device; }
  // As in "cpu" or "gpu:0".
  std::string DebugString() const;

  bool operator==(const Place& other) const { return Number() == other.Number(); }
  bool operator!=(const Place& other) const { return Number() != other.Number(); }
  bool operator<(const Place& other) const { return Number() < other.Number(); }

  int8_t device = 0;

 protected:
  // Throws unless `place` is of that type.
  Place(const Place& place, AllocationType type);

 private:
  size_t Number() const { return static_cast<size_t>(type_) << 8 | static_cast<uint8_t>(device); }

  AllocationType type_ = AllocationType::UNDEFINED;
};

class PHI_API CPUPlace : public Place {
 public:
  CPUPlace() : Place(AllocationType::CPU) {}
  CPUPlace(const Place& place) : Place(place, AllocationType::CPU) {}
};

class PHI_API GPUPlace : public Place {
 public:
  explicit GPUPlace(int id = 0);
  GPUPlace(const Place& place) : Place(place, AllocationType::GPU) {}
};

class PHI_API GPUPinnedPlace : public Place {
 public:
  GPUPinnedPlace() : Place(AllocationType::GPUPINNED) {}
  GPUPinnedPlace(const Place& place) : Place(place, AllocationType::GPUPINNED) {}
};

inline bool is_cpu_place(const Place& place) { return place.GetType() == AllocationType::CPU; }
inline bool is_gpu_place(const Place& place) { return place.GetType() == AllocationType::GPU; }
inline bool is_same_place(const Place& a, const Place& b) { return a == b; }
inline bool is_host_place(const Place& place) {
  return is_cpu_place(place) || place.GetType() == AllocationType::GPUPINNED;
}

PHI_API std::ostream& operator<<(std::ostream& out, AllocationType type);
PHI_API std::ostream& operator<<(std::ostream& out, const Place& place);

}  // namespace phi
