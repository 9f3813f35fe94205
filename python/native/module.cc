// phi_kernels._native: the hot path of a call. Everything else reaches the C ABI through ctypes.
// It links no libphi: a plug-in brings its own, so each op carries its library's functions.
#include <algorithm>
#include <iterator>

#include "python/native/bound_op.h"
#include "python/native/framework.h"
#include "python/native/plans.h"
#include "python/native/values.h"

namespace phi::python {
namespace {

long DeviceKey(DLDevice device) { return long{device.device_id} << 8 | device.device_type; }

// Axes of one element change nothing in memory, so [B] may stand for [B, 1].
bool HasShape(const DLTensor& tensor, const phi_shape& shape) {
  const auto squeezed = [](const int64_t* extents, int rank) {
    std::vector<int64_t> kept;
    std::remove_copy(extents, extents + rank, std::back_inserter(kept), 1);
    return kept;
  };
  return std::equal(tensor.shape, tensor.shape + tensor.ndim, shape.extents,
                    shape.extents + shape.rank) ||
         squeezed(tensor.shape, tensor.ndim) == squeezed(shape.extents, shape.rank);
}

Object ToList(const int64_t* extents, int rank) {
  return Checked(PySequence_List(ToTuple(extents, rank).get()));
}

// Arrays have a number's operators too.
bool IsNumber(PyObject* object) {
  return PyFloat_Check(object) || PyLong_Check(object) ||
         (PyNumber_Check(object) && !PyObject_HasAttrString(object, "__dlpack__"));
}

class Call {
 public:
  // `arguments` are the inputs, the attributes and the outputs. A list input is a tuple. An
  // optional output that is False is left out.
  Call(const BoundOp& bound, PyObject* device_name, PyObject* dtype, PyObject* const* arguments)
      : bound_(bound),
        schema_(*bound.schema),
        given_inputs_(arguments),
        given_attributes_(given_inputs_ + schema_.input_count),
        given_outputs_(given_attributes_ + schema_.attribute_count),
        framework_(ChooseFramework(device_name)) {
    framework_.Refine(dtype);
  }

  Object Run() {
    OpenDevice();
    ReadArguments();
    const Plan plan = PlanOf(bound_, context_, call_.arguments);
    MakeOutputs(plan.shapes);
    MakeWorkspace(plan.workspace_bytes);
    call_.stream = framework_.stream();

    PyThreadState* thread = PyEval_SaveThread();
    phi_status status = bound_.call(bound_.op, context_, &call_);
    if (status == PHI_OK && !framework_.is_stream_ordered())
      status = bound_.wait(context_, call_.stream);
    PyEval_RestoreThread(thread);
    bound_.Check(status);
    framework_.NoteWrites();

    if (schema_.output_count == 1) return Result(0);
    Object results = Checked(PyTuple_New(schema_.output_count));
    for (size_t i = 0; i < schema_.output_count; ++i)
      PyTuple_SetItem(results.get(), i, Result(i).release());
    return results;
  }

 private:
  using Use = Framework::Use;

  bool IsList(size_t input) const { return (schema_.inputs[input].flags & PHI_ARGUMENT_LIST) != 0; }
  size_t CountIn(size_t input) const {
    if (given_inputs_[input] == Py_None) return 0;
    return IsList(input) ? CheckedNumber(PyTuple_Size(given_inputs_[input])) : 1;
  }
  PyObject* TensorIn(size_t input, size_t i) const {
    return IsList(input) ? PyTuple_GetItem(given_inputs_[input], i) : given_inputs_[input];
  }

  bool IsSupplied(size_t output) const {
    return given_outputs_[output] != Py_None && !PyBool_Check(given_outputs_[output]);
  }

  // The first tensor that has to be on the op's device decides.
  Framework ChooseFramework(PyObject* device_name) const {
    for (size_t i = 0; i < schema_.input_count; ++i) {
      if (CountIn(i) == 0 || (schema_.inputs[i].flags & PHI_ARGUMENT_MAY_BE_ON_HOST) != 0) continue;
      return {bound_.hooks, TensorIn(i, 0), bound_.name, schema_.inputs[i].name};
    }
    for (size_t i = 0; device_name == Py_None && i < schema_.output_count; ++i) {
      if (IsSupplied(i))
        return {bound_.hooks, given_outputs_[i], bound_.name, schema_.outputs[i].name};
    }
    return {bound_.hooks, device_name, bound_.name};
  }

  void OpenDevice() {
    static PyObject* const context = PyUnicode_InternFromString("context");
    const Object key = Checked(PyLong_FromLong(DeviceKey(framework_.device())));
    device_ = Checked(PyObject_GetItem(bound_.devices, key.get()));
    context_ = static_cast<phi_context*>(
        ToPointer(Checked(PyObject_GetAttr(device_.get(), context)).get()));
  }

  phi_tensor ViewInput(PyObject* given, const phi_argument& input) {
    constexpr uint32_t kMayBeNumber = PHI_ARGUMENT_OR_FLOAT32 | PHI_ARGUMENT_OR_INT64;
    if ((input.flags & kMayBeNumber) != 0 && !framework_.IsLeadType(given) && IsNumber(given)) {
      return values_.ReadNumber(given, schema_.name, input);
    }
    return framework_.View(given, input.name, Use::kInput);
  }

  void ReadArguments() {
    size_t tensor_count = schema_.output_count;
    for (size_t i = 0; i < schema_.input_count; ++i) tensor_count += CountIn(i);
    tensors_.reserve(tensor_count);  // the call points into it
    inputs_.resize(schema_.input_count);
    for (size_t i = 0; i < schema_.input_count; ++i) {
      inputs_[i] = {tensors_.data() + tensors_.size(), CountIn(i)};
      for (size_t j = 0; j < inputs_[i].count; ++j) {
        tensors_.push_back(ViewInput(TensorIn(i, j), schema_.inputs[i]));
      }
    }
    attributes_.resize(schema_.attribute_count);
    for (size_t i = 0; i < schema_.attribute_count; ++i) {
      attributes_[i] = values_.Read(given_attributes_[i], schema_.name, schema_.attributes[i].name);
    }
    call_.arguments = {inputs_.data(), inputs_.size(), attributes_.data(), attributes_.size()};
  }

  void MakeOutputs(const std::vector<phi_shape>& shapes) {
    made_.resize(shapes.size());
    outputs_.resize(shapes.size());
    for (size_t i = 0; i < shapes.size(); ++i) {
      const char* name = schema_.outputs[i].name;
      if (shapes[i].rank < 0 && IsSupplied(i)) {
        Raise(PyExc_ValueError, "%s: %s was given, but this call does not produce it", schema_.name,
              name);
      }
      if (shapes[i].rank < 0 || given_outputs_[i] == Py_False) continue;
      if (!IsSupplied(i)) made_[i] = framework_.Empty(shapes[i], device_.get());
      outputs_[i] =
          &tensors_.emplace_back(made_[i] ? framework_.View(made_[i].get(), name, Use::kOwn)
                                          : framework_.View(given_outputs_[i], name, Use::kOutput));
      const DLTensor& output = outputs_[i]->dl;
      if (!HasShape(output, shapes[i])) {
        Raise(PyExc_ValueError, "%s: %s must have shape %R, but has shape %R", schema_.name, name,
              ToList(shapes[i].extents, shapes[i].rank).get(),
              ToList(output.shape, output.ndim).get());
      }
    }
    call_.outputs = outputs_.data();
    call_.output_count = outputs_.size();
  }

  // From the framework's allocator, which knows how to keep it for a graph.
  void MakeWorkspace(size_t bytes) {
    if (bytes == 0) return;
    call_.workspace_bytes = bytes;
    workspace_ =
        framework_.Empty({{kDLUInt, 8, 1}, 1, {static_cast<int64_t>(bytes)}}, device_.get());
    const DLTensor view = framework_.View(workspace_.get(), "its workspace", Use::kOwn).dl;
    call_.workspace = static_cast<char*>(view.data) + view.byte_offset;
  }

  Object Result(size_t i) {
    if (made_[i]) return framework_.Finish(std::move(made_[i]));
    return NewReference(outputs_[i] != nullptr ? given_outputs_[i] : Py_None);
  }

  const BoundOp& bound_;
  const phi_schema& schema_;
  PyObject* const* given_inputs_;
  PyObject* const* given_attributes_;
  PyObject* const* given_outputs_;
  Framework framework_;
  Object device_;
  phi_context* context_ = nullptr;

  phi_call call_{};
  ValueReader values_;
  std::vector<phi_tensor> tensors_;
  std::vector<phi_input> inputs_;
  std::vector<phi_value> attributes_;
  std::vector<const phi_tensor*> outputs_;
  std::vector<Object> made_;
  Object workspace_;
};

Object CallOp(PyObject* const* arguments) {
  return Call(BoundOp::At(arguments[0]), arguments[1], arguments[2], arguments + 3).Run();
}

// Only this package calls these, and with the right number of arguments.
template <Object (*kFunction)(PyObject* const*)>
PyMethodDef Method(const char* name) {
  const auto entry =
      +[](PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t /*count*/) -> PyObject* {
    try {
      return kFunction(arguments).release();
    } catch (const PythonError&) {
      return nullptr;
    } catch (const std::exception&) {
      return PyErr_NoMemory();
    }
  };
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(entry)), METH_FASTCALL,
          nullptr};
}

}  // namespace
}  // namespace phi::python

PyMODINIT_FUNC PyInit__native() {  // NOLINT(bugprone-reserved-identifier): Python chooses the name
  namespace python = phi::python;
  static PyMethodDef methods[] = {python::Method<python::CallOp>("call"),
                                  python::Method<python::InferShapes>("shapes"),
                                  python::Method<python::ExportCapsule>("export"),
                                  {}};
  static PyModuleDef module = {PyModuleDef_HEAD_INIT,
                               "phi_kernels._native",
                               nullptr,
                               -1,
                               methods,
                               nullptr,
                               nullptr,
                               nullptr,
                               nullptr};
  return PyModule_Create(&module);
}
