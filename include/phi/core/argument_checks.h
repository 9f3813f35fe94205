// Internal names: kDataTypes.
#pragma once

#include <initializer_list>
#include <string_view>

#include "phi/common/small_containers.h"
#include "phi/core/int_array.h"
#include "phi/core/meta_tensor.h"

namespace phi {

// For ArgumentChecks::Dtype, from the list of types that a kernel is registered for.
template <typename... Types>
inline constexpr DataType kDataTypes[] = {kDataTypeOf<Types>...};

// The vocabulary of shape functions. Each check throws InvalidArgument with the op, the argument,
// the rule and the value received. An absent tensor passes every check.
class PHI_API ArgumentChecks {
 public:
  struct Output {
    const char* name;
    MetaTensor* tensor;
    DataType dtype;
    DDim dims;
    bool keeps_strides = false;  // it has these dims already, and the op has checked its strides
  };

  explicit ArgumentChecks(std::string_view op) : op_(op) {}

  template <typename... Values>
  void That(bool holds, std::string_view format, const Values&... values) const {
    if (PHI_UNLIKELY(!holds)) Fail(format, values...);
  }

  void Rank(const char* name, const MetaTensor& tensor, int rank) const;
  void Dtype(const char* name, const MetaTensor& tensor, ArrayView<DataType> allowed) const;
  void Dtype(const char* name, DataType dtype, ArrayView<DataType> allowed) const;
  // An attribute that is to be a tensor's shape.
  DDim Shape(const char* name, const IntArray& shape) const;
  void Contiguous(const char* name, const MetaTensor& tensor) const;
  // The last axis is contiguous; the others may have any strides.
  void ContiguousRows(const char* name, const MetaTensor& tensor) const;
  // Contiguous, of shape [rows] or [rows, 1].
  void OnePerRow(const char* name, const MetaTensor& tensor, int64_t rows) const;

  // For an op that writes through any strides but the last. An output that the caller has given
  // these dims then keeps its strides.
  Output StridedOutput(const char* name, MetaTensor* tensor, DataType dtype,
                       const DDim& dims) const;

  // Gives outputs their dtypes and shapes: all of them, or none if one is refused. An
  // output that borrows memory must already have the dtype, and room for the shape.
  void SetOutputs(std::initializer_list<Output> outputs) const;

 private:
  // Out of line, so that a check that holds costs one branch.
  template <typename... Values>
  [[noreturn, gnu::cold, gnu::noinline]] void Fail(std::string_view format,
                                                   const Values&... values) const {
    PADDLE_THROW(errors::InvalidArgument("%s: %s", op_, Sprintf(format, values...)));
  }

  std::string_view op_;
};

}  // namespace phi
