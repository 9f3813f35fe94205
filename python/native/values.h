#pragma once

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

 private:
  std::list<std::vector<phi_value>> lists_;
  std::vector<Object> sequences_;
};

}  // namespace phi::python
