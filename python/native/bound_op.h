#pragma once

#include "python/native/dlpack_abi.h"
#include "python/native/python.h"

namespace phi::python {

// _binding.py fills in a ctypes struct of this layout.
struct BoundOp {
  static const BoundOp& At(PyObject* address) {
    return *static_cast<const BoundOp*>(ToPointer(address));
  }

  void Check(phi_status status) const {
    if (status != PHI_OK) Checked(PyObject_CallMethod(library, "check", "i", status));
  }

  const phi_op* op;
  const phi_schema* schema;
  decltype(&phi_op_call) call;
  decltype(&phi_op_infer_shapes) infer_shapes;
  decltype(&phi_op_workspace_bytes) workspace_bytes;
  decltype(&phi_context_wait) wait;
  PyObject* library;
  PyObject* devices;  // the library's, by DeviceKey
  PyObject* hooks;
  PyObject* name;
};

// shapes(op, inputs, attributes) -> for each output, (dtype, shape) or None. An input is a tuple of
// (dtype, shape, host address or 0).
Object InferShapes(PyObject* const* arguments);

}  // namespace phi::python
