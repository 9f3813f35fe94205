#pragma once

#include <forward_list>
#include <list>
#include <vector>

#include "phi/c_api.h"
#include "python/native/python.h"

namespace phi::python {

// Turns Python attributes into the C ABI's values, and owns what those point to. The library checks
// them against the schema.
class ValueReader {
 public:
  phi_value Read(PyObject* object, const char* op, const char* name);
  // As a tensor on the host with no axes, for an input that may be a number.
  phi_tensor ReadNumber(PyObject* number, const char* op, const phi_argument& input);

 private:
  std::forward_list<float> reals_;
  std::forward_list<int64_t> integers_;
  std::list<std::vector<phi_value>> lists_;
  std::vector<Object> sequences_;
};

}  // namespace phi::python
