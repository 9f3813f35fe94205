// Two containers that keep the heap out of an op call.
//
// Internal names: InlinedVector.
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <utility>
#include <vector>

namespace phi {

// A read-only parameter that takes a brace list or any contiguous container, without copying it.
template <typename T>
class ArrayView {
 public:
  ArrayView() = default;
  // A brace list lives until the end of the call that it is written in.
  ArrayView(std::initializer_list<T> items) : ArrayView(items.begin(), items.end(), 0) {}
  template <size_t N>
  ArrayView(const T (&items)[N]) : ArrayView(items, items + N, 0) {}
  template <typename Container,
            typename = std::enable_if_t<std::is_same_v<typename Container::value_type, T>>>
  ArrayView(const Container& items) : ArrayView(items.data(), items.data() + items.size(), 0) {}

  const T* begin() const { return begin_; }
  const T* end() const { return end_; }
  const T* data() const { return begin_; }
  size_t size() const { return end_ - begin_; }
  const T& operator[](size_t i) const { return begin_[i]; }

 private:
  ArrayView(const T* begin, const T* end, int /*unlike_a_list*/) : begin_(begin), end_(end) {}

  const T* begin_ = nullptr;
  const T* end_ = nullptr;
};

// A growing list of cheap items, which needs no allocation for the first few.
template <typename T, size_t kInline = 8>
class InlinedVector {
 public:
  using value_type = T;

  void push_back(T item) {
    if (size_ < kInline) {
      inline_[size_] = std::move(item);
    } else {
      Spill(std::move(item));
    }
    ++size_;
  }

  const T* data() const { return size_ <= kInline ? inline_.data() : spilled_.data(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  size_t size() const { return size_; }
  const T& operator[](size_t i) const { return data()[i]; }

 private:
  [[gnu::noinline]] void Spill(T item) {
    if (size_ == kInline) spilled_.assign(inline_.begin(), inline_.end());
    spilled_.push_back(std::move(item));
  }

  std::array<T, kInline> inline_;  // left uninitialised, since clearing it costs more than the rest
  std::vector<T> spilled_;
  size_t size_ = 0;
};

}  // namespace phi
