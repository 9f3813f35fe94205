#pragma once

#include <vector>

#include "python/native/dlpack_abi.h"
#include "python/native/python.h"

namespace phi::python {

// The array library that a call serves: it names the stream, makes the outputs, and lends the
// tensors. This wraps a Framework of _frameworks.py, and keeps what it lends alive.
class Framework {
 public:
  // `hooks` is that module. `lead` is the tensor that decides the library and the device.
  Framework(PyObject* hooks, PyObject* lead, const char* op, const char* name);
  // For a call with no tensor, on a device named as in "cuda:1".
  Framework(PyObject* hooks, PyObject* device_name, const char* op);

  DLDevice device() const { return device_; }
  void* stream() const { return stream_; }

  phi_tensor View(PyObject* tensor, const char* name);
  // `device` is the _library.Device that the call runs on.
  Object Empty(const phi_shape& shape, PyObject* device) const;
  // Turns what Empty gave into what the caller gets, once the op is under way.
  Object Finish(Object output) const;
  // Whether the library keeps its memory safe by stream order; if not, a call has to wait.
  bool is_stream_ordered() const { return Part(kStream) != Py_None; }

 private:
  enum Field : uint8_t { kEmpty, kStream, kFinish, kExchange };

  PyObject* Part(Field field) const { return PyTuple_GetItem(parts_.get(), field); }
  void SetDevice(PyObject* type_and_id);
  void FindStream();
  bool CanExchange(PyObject* tensor) const;

  PyObject* hooks_;
  const char* op_;
  Object parts_;
  PyTypeObject* lead_type_ = nullptr;
  const ExchangeApi* exchange_ = nullptr;
  DLDevice device_{};
  void* stream_ = nullptr;
  std::vector<Object> capsules_;
};

// export(owner, address, device type, device id, dtype, shape, versioned) -> a DLPack capsule.
Object ExportCapsule(PyObject* const* arguments);

// A DLDataType as one integer, as _dtypes.py keeps it.
inline long PackDtype(DLDataType dtype) { return dtype.code << 8 | dtype.bits; }

}  // namespace phi::python
