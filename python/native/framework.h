#pragma once

#include <vector>

#include "python/native/dlpack_abi.h"
#include "python/native/python.h"

namespace phi::python {

// The array library that a call serves: it names the stream, makes the outputs, and lends the
// tensors. This wraps a Framework of _framework.py, and keeps what it lends alive.
class Framework {
 public:
  // `hooks` is the module _frameworks. `lead` is the tensor that decides the library and the
  // device.
  Framework(PyObject* hooks, PyObject* lead, PyObject* op, const char* name);
  // For a call with no tensor, on a device named as in "cuda:1".
  Framework(PyObject* hooks, PyObject* device_name, PyObject* op);

  // Lets the library choose its outputs' kind by the call's dtype attribute, as it was given.
  void Refine(PyObject* dtype);
  bool IsLeadType(PyObject* object) const { return Py_TYPE(object) == lead_type_; }

  DLDevice device() const { return device_; }
  void* stream() const { return stream_; }

  // For an output, `kOwn` is one that Empty gave.
  enum class Use : uint8_t { kInput, kOutput, kOwn };
  phi_tensor View(PyObject* tensor, const char* name, Use use);
  // Tells their libraries that the tensors viewed as kOutput have changed.
  void NoteWrites() const;
  // `device` is the _library.Device that the call runs on.
  Object Empty(const phi_shape& shape, PyObject* device);
  // Turns what Empty gave into what the caller gets, once the op is under way.
  Object Finish(Object output) const;
  // Whether the library keeps its memory safe by stream order; if not, a call has to wait.
  bool is_stream_ordered() const { return exchange_ != nullptr || Part(kStream) != Py_None; }

 private:
  enum Field : uint8_t {
    kEmpty,
    kStream,
    kFinish,
    kExchange,
    kIsLazy,
    kRefine,
    kNoteWrites,
    kQuickEmpty,
    kDtypes
  };

  // A library's note_writes, and the list to call it with.
  struct Written {
    PyObject* note;
    Object tensors;
  };

  PyObject* Part(Field field) const { return PyTuple_GetItem(parts_.get(), field); }
  PyObject* PartsFor(PyObject* tensor) const;
  void SetDevice(PyObject* type_and_id);
  void FindStream();
  void WillWrite(PyObject* tensor, PyObject* note);

  PyObject* hooks_;
  PyObject* op_;  // its name
  Object parts_;
  Object quick_empty_;  // once it has been asked for
  PyObject* lead_ = Py_None;
  DLTensor lead_view_{};
  bool has_lead_view_ = false;
  PyTypeObject* lead_type_ = nullptr;
  const ExchangeApi* exchange_ = nullptr;
  DLDevice device_{};
  void* stream_ = nullptr;
  std::vector<Object> capsules_;
  std::vector<Written> written_;
};

// export(owner, address, device type, device id, dtype, shape, versioned) -> a DLPack capsule.
Object ExportCapsule(PyObject* const* arguments);

// A DLDataType as one integer, as _dtypes.py keeps it.
inline long PackDtype(DLDataType dtype) { return dtype.code << 8 | dtype.bits; }
inline DLDataType UnpackDtype(long dtype) {
  return {static_cast<uint8_t>(dtype >> 8), static_cast<uint8_t>(dtype), 1};
}

Object ToTuple(const int64_t* extents, int rank);
std::vector<int64_t> ToExtents(PyObject* tuple);

}  // namespace phi::python
