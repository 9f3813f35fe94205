#pragma once

#include <cstdint>
#include <iosfwd>

#include "phi/common/data_type.h"
#include "phi/core/data_layout.h"
#include "phi/core/place.h"

namespace phi {

enum class Backend : uint8_t {
  UNDEFINED = 0,
  CPU = 1,
  ONEDNN = 2,
  GPU = 3,
  GPUDNN = 4,
  XPU = 5,
  IPU = 6,
  KPS = 7,
  CUSTOM = 8,
  NUM_BACKENDS = 9,
  ALL_BACKEND = UNDEFINED,
};

PHI_API Backend TransToPhiBackend(const Place& place);
PHI_API std::ostream& operator<<(std::ostream& out, Backend backend);

// Which of an op's kernels is meant.
class PHI_API KernelKey {
 public:
  struct Hash {
    uint32_t operator()(const KernelKey& key) const { return key.hash_value(); }
  };

  KernelKey() = default;
  KernelKey(Backend backend, DataLayout layout, DataType dtype)
      : backend_(backend), layout_(layout), dtype_(dtype) {}
  explicit KernelKey(const Place& place, DataLayout layout, DataType dtype)
      : KernelKey(TransToPhiBackend(place), layout, dtype) {}

  Backend backend() const { return backend_; }
  DataLayout layout() const { return layout_; }
  DataType dtype() const { return dtype_; }
  void set_backend(Backend backend) { backend_ = backend; }
  void set_layout(DataLayout layout) { layout_ = layout; }
  void set_dtype(DataType dtype) { dtype_ = dtype; }

  // Different for every key.
  uint32_t hash_value() const {
    return static_cast<uint32_t>(backend_) << 16 | static_cast<uint32_t>(layout_) << 8 |
           static_cast<uint32_t>(dtype_);
  }
  bool operator==(const KernelKey& other) const { return hash_value() == other.hash_value(); }
  bool operator!=(const KernelKey& other) const { return hash_value() != other.hash_value(); }
  bool operator<(const KernelKey& other) const { return hash_value() < other.hash_value(); }

 private:
  Backend backend_ = Backend::UNDEFINED;
  DataLayout layout_ = DataLayout::UNDEFINED;
  DataType dtype_ = DataType::UNDEFINED;
};

PHI_API std::ostream& operator<<(std::ostream& out, const KernelKey& key);

}  // namespace phi
