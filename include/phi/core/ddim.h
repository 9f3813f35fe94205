#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <vector>

#include "phi/common/macros.h"

namespace phi {

// A shape, or its strides. Rank 0 is a scalar. The default has rank -1 and no elements.
class PHI_API DDim {
 public:
  static constexpr int kMaxRank = 9;

  DDim() = default;
  DDim(std::initializer_list<int64_t> extents)
      : DDim(extents.begin(), static_cast<int>(extents.size())) {}
  DDim(const int64_t* extents, int rank) { Assign(extents, rank); }
  DDim(const int* extents, int rank) { Assign(extents, rank); }

  int size() const { return rank_; }
  int64_t operator[](int axis) const { return extents_[axis]; }
  int64_t& operator[](int axis) { return extents_[axis]; }
  int64_t at(int axis) const;
  int64_t& at(int axis);
  const int64_t* Get() const { return extents_.data(); }
  int64_t* GetMutable() { return extents_.data(); }
  const int64_t* begin() const { return Get(); }
  const int64_t* end() const { return Get() + (rank_ < 0 ? 0 : rank_); }
  // The smallest extent; INT64_MAX if there is none.
  int64_t min() const {
    int64_t smallest = INT64_MAX;
    for (const int64_t extent : *this) smallest = extent < smallest ? extent : smallest;
    return smallest;
  }

  bool operator==(const DDim& other) const {
    bool is_equal = rank_ == other.rank_;
    for (int axis = 0; is_equal && axis < rank_; ++axis) is_equal = extents_[axis] == other[axis];
    return is_equal;
  }
  bool operator!=(const DDim& other) const { return !(*this == other); }
  // As in "[2, 3]".
  std::string to_str() const;

 private:
  template <typename Integer>
  void Assign(const Integer* extents, int rank) {
    if (PHI_UNLIKELY(rank < 0 || rank > kMaxRank)) ThrowBadRank(rank);
    for (rank_ = 0; rank_ < rank; ++rank_) extents_[rank_] = extents[rank_];
  }
  [[noreturn]] static void ThrowBadRank(int rank);

  std::array<int64_t, kMaxRank> extents_{};
  int rank_ = -1;
};

inline DDim make_ddim(std::initializer_list<int64_t> extents) { return extents; }
template <typename Integer>
DDim make_ddim(const std::vector<Integer>& extents) {
  return DDim(extents.data(), static_cast<int>(extents.size()));
}

template <typename Integer = int64_t>
std::vector<Integer> vectorize(const DDim& dims) {
  return std::vector<Integer>(dims.begin(), dims.end());
}

// Throws if it overflows.
PHI_API int64_t product(const DDim& dims);
// The row-major strides of `dims`, in elements.
PHI_API DDim stride(const DDim& dims);
// Axes [begin, end).
PHI_API DDim slice_ddim(const DDim& dims, int begin, int end);
PHI_API std::ostream& operator<<(std::ostream& out, const DDim& dims);

}  // namespace phi
