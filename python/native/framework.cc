#include "python/native/framework.h"

#include <algorithm>

namespace phi::python {
namespace {

constexpr const char* kLegacyCapsule = "dltensor";
constexpr const char* kVersionedCapsule = "dltensor_versioned";

const ExchangeApi* ReadExchangeApi(PyObject* capsule) {
  if (!PyCapsule_IsValid(capsule, "dlpack_exchange_api")) return nullptr;
  const auto* api =
      static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule, "dlpack_exchange_api"));
  while (api != nullptr && api->major_version != kDLPackMajorVersion) api = api->previous;
  return api != nullptr && api->view != nullptr ? api : nullptr;
}

// What a capsule of ours points to.
template <typename Managed>
struct Exported {
  static Object Capsule(const char* name, PyObject* owner, DLTensor tensor,
                        std::vector<int64_t> shape) {
    auto self = std::make_unique<Exported>(Exported{{}, std::move(shape), NewReference(owner)});
    tensor.shape = self->shape.data();
    self->managed.dl_tensor = tensor;
    self->managed.deleter = Delete;
    if constexpr (std::is_same_v<Managed, VersionedTensor>)
      self->managed.major_version = kDLPackMajorVersion;
    Object capsule = Checked(PyCapsule_New(&self->managed, name, DeleteIfUnused));
    self->managed.manager_ctx = self.get();
    static_cast<void>(self.release());  // NOLINT(bugprone-unused-return-value): the capsule owns it
    return capsule;
  }

  // A consumer may call it from any thread, even after Python has shut down.
  static void Delete(Managed* managed) {
    if (!Py_IsInitialized()) return;
    const PyGILState_STATE state = PyGILState_Ensure();
    delete static_cast<Exported*>(managed->manager_ctx);
    PyGILState_Release(state);
  }

  // A consumer takes ownership by renaming the capsule.
  static void DeleteIfUnused(PyObject* capsule) {
    for (const char* name : {kLegacyCapsule, kVersionedCapsule}) {
      if (PyCapsule_IsValid(capsule, name))
        Delete(static_cast<Managed*>(PyCapsule_GetPointer(capsule, name)));
    }
  }

  Managed managed;
  std::vector<int64_t> shape;
  Object owner;
};

}  // namespace

Framework::Framework(PyObject* hooks, PyObject* lead, PyObject* op, const char* name)
    : hooks_(hooks),
      op_(op),
      parts_(NewReference(PartsFor(lead))),
      lead_(lead),
      lead_type_(Py_TYPE(lead)),
      exchange_(ReadExchangeApi(Part(kExchange))) {
  if (exchange_ != nullptr && exchange_->view(lead, &lead_view_) == 0) {
    device_ = lead_view_.device;
    has_lead_view_ = true;
  } else {
    PyErr_Clear();
    SetDevice(Checked(PyObject_CallMethod(hooks, "device_of", "OOs", lead, op, name)).get());
  }
  FindStream();
}

Framework::Framework(PyObject* hooks, PyObject* device_name, PyObject* op)
    : hooks_(hooks), op_(op) {
  const Object choice = Checked(PyObject_CallMethod(hooks, "for_device", "OO", device_name, op));
  parts_ = NewReference(PyTuple_GetItem(choice.get(), 0));
  exchange_ = ReadExchangeApi(Part(kExchange));
  SetDevice(PyTuple_GetItem(choice.get(), 1));
  FindStream();
}

// The dictionary keeps it alive.
PyObject* Framework::PartsFor(PyObject* tensor) const {
  static PyObject* const by_type = Checked(PyObject_GetAttrString(hooks_, "by_type")).release();
  PyObject* known = PyDict_GetItem(by_type, reinterpret_cast<PyObject*>(Py_TYPE(tensor)));
  if (known != nullptr) return known;
  PyObject* added = Checked(PyObject_CallMethod(hooks_, "for_tensor", "(O)", tensor)).release();
  Py_DECREF(added);
  return added;
}

void Framework::Refine(PyObject* dtype) {
  if (Part(kRefine) != Py_None) parts_ = CallPython(Part(kRefine), lead_, dtype);
}

void Framework::SetDevice(PyObject* type_and_id) {
  int type = 0;
  if (!PyArg_ParseTuple(type_and_id, "ii", &type, &device_.device_id)) throw PythonError();
  device_.device_type = static_cast<DLDeviceType>(type);
}

void Framework::FindStream() {
  if (device_.device_type == kDLCUDAManaged) device_.device_type = kDLCUDA;
  if (device_.device_type == kDLCUDAHost) device_ = {kDLCPU, 0};
  if (device_.device_type != kDLCUDA || !is_stream_ordered()) return;
  if (exchange_ != nullptr) {
    if (exchange_->current_stream(kDLCUDA, device_.device_id, &stream_) != 0) throw PythonError();
  } else {
    stream_ =
        ToPointer(Checked(PyObject_CallFunction(Part(kStream), "i", device_.device_id)).get());
  }
}

phi_tensor Framework::View(PyObject* tensor, const char* name, Use use) {
  PyObject* parts = Py_TYPE(tensor) == lead_type_ ? parts_.get() : PartsFor(tensor);
  if (use == Use::kOutput) WillWrite(tensor, PyTuple_GetItem(parts, kNoteWrites));
  // The exchange API orders nothing, so it serves only tensors of the library whose stream this is.
  if (exchange_ != nullptr && PyTuple_GetItem(parts, kExchange) == Part(kExchange) &&
      (use == Use::kOwn || CallPython(Part(kIsLazy), tensor).get() == Py_False)) {
    phi_tensor view{lead_view_, 0};
    const bool has_view =
        (tensor == lead_ && has_lead_view_) || exchange_->view(tensor, &view.dl) == 0;
    // Only a complex tensor can be a lazy conjugate.
    if (has_view && view.dl.dtype.code != kDLComplex) return view;
    PyErr_Clear();  // if the way below fails too, it names the argument
  }
  // The capsule is left unconsumed, so that releasing it releases the tensor.
  const Object& lent = capsules_.emplace_back(Checked(PyObject_CallMethod(
      hooks_, "capsule_of", "OKOsO", tensor, reinterpret_cast<unsigned long long>(stream_), op_,
      name, use == Use::kOutput ? Py_True : Py_False)));
  PyObject* capsule = PyTuple_GetItem(lent.get(), 0);
  phi_tensor view{};
  if (PyCapsule_IsValid(capsule, kLegacyCapsule)) {
    view.dl =
        static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, kLegacyCapsule))->dl_tensor;
  } else {
    const auto* versioned =
        static_cast<VersionedTensor*>(PyCapsule_GetPointer(capsule, kVersionedCapsule));
    if (versioned == nullptr || versioned->major_version != kDLPackMajorVersion) {
      Raise(PyExc_TypeError, "%U: %s did not give a capsule of DLPack 0 or 1", op_, name);
    }
    view = {versioned->dl_tensor, versioned->flags & PHI_TENSOR_READ_ONLY};
  }
  PyObject* true_dtype = PyTuple_GetItem(lent.get(), 1);
  if (true_dtype != Py_None) view.dl.dtype = UnpackDtype(PyLong_AsLong(true_dtype));
  return view;
}

void Framework::WillWrite(PyObject* tensor, PyObject* note) {
  if (note == Py_None) return;
  if (written_.empty() || written_.back().note != note)
    written_.push_back({note, Checked(PyList_New(0))});
  CheckedNumber(PyList_Append(written_.back().tensors.get(), tensor));
}

void Framework::NoteWrites() const {
  for (const Written& written : written_) CallPython(written.note, written.tensors.get());
}

Object Framework::Empty(const phi_shape& shape, PyObject* device) {
  const Object extents = ToTuple(shape.extents, shape.rank);
  const Object dtype = Checked(PyLong_FromLong(PackDtype(shape.dtype)));
  if (!quick_empty_ && Part(kQuickEmpty) != Py_None)
    quick_empty_ = CallPython(Part(kQuickEmpty), device);
  if (!quick_empty_ || quick_empty_.get() == Py_None)
    return CallPython(Part(kEmpty), extents.get(), dtype.get(), device);

  int64_t strides[PHI_MAX_RANK];
  int64_t stride = 1;
  for (int axis = std::clamp<int>(shape.rank, 0, PHI_MAX_RANK) - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape.extents[axis], 1);
  }
  return CallPython(quick_empty_.get(), extents.get(), ToTuple(strides, shape.rank).get(),
                    Checked(PyObject_GetItem(Part(kDtypes), dtype.get())).get());
}

Object Framework::Finish(Object output) const {
  return Part(kFinish) == Py_None ? std::move(output) : CallPython(Part(kFinish), output.get());
}

Object ToTuple(const int64_t* extents, int rank) {
  Object tuple = Checked(PyTuple_New(rank));
  for (int axis = 0; axis < rank; ++axis)
    PyTuple_SetItem(tuple.get(), axis, Checked(PyLong_FromLongLong(extents[axis])).release());
  return tuple;
}

std::vector<int64_t> ToExtents(PyObject* tuple) {
  std::vector<int64_t> extents(CheckedNumber(PyTuple_Size(tuple)));
  for (size_t axis = 0; axis < extents.size(); ++axis)
    extents[axis] = CheckedNumber(PyLong_AsLongLong(PyTuple_GetItem(tuple, axis)));
  return extents;
}

Object ExportCapsule(PyObject* const* arguments) {
  const auto integer = [&](int i) { return CheckedNumber(PyLong_AsLong(arguments[i])); };
  const std::vector<int64_t> shape = ToExtents(arguments[5]);
  DLTensor tensor{};
  tensor.data = ToPointer(arguments[1]);
  tensor.device = {integer(2) == kDLCUDA ? kDLCUDA : kDLCPU, static_cast<int>(integer(3))};
  tensor.dtype = UnpackDtype(integer(4));
  tensor.ndim = static_cast<int>(shape.size());
  return integer(6) != 0
             ? Exported<VersionedTensor>::Capsule(kVersionedCapsule, arguments[0], tensor, shape)
             : Exported<DLManagedTensor>::Capsule(kLegacyCapsule, arguments[0], tensor, shape);
}

}  // namespace phi::python
