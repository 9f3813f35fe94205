// The little that this extension needs around Python's limited API.
#pragma once

#include <Python.h>

#include <memory>

namespace phi::python {

// Thrown once a Python exception has been set, to unwind to the module's entry point.
struct PythonError {};

struct Decref {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Object = std::unique_ptr<PyObject, Decref>;

// Takes a new reference from a Python function that returns null on an error.
inline Object Checked(PyObject* object) {
  if (object == nullptr) throw PythonError();
  return Object(object);
}

inline Object NewReference(PyObject* object) { return Object(Py_NewRef(object)); }

template <typename... Arguments>
Object CallPython(PyObject* function, Arguments*... arguments) {
  return Checked(PyObject_CallFunctionObjArgs(function, arguments..., nullptr));
}

// The format is PyErr_Format's.
template <typename... Values>
[[noreturn]] void Raise(PyObject* type, const char* format, Values... values) {
  PyErr_Format(type, format, values...);
  throw PythonError();
}

template <typename Number>
Number CheckedNumber(Number number) {
  if (number == Number(-1) && PyErr_Occurred()) throw PythonError();
  return number;
}

inline void* ToPointer(PyObject* address) {
  void* pointer = PyLong_AsVoidPtr(address);
  if (pointer == nullptr && PyErr_Occurred()) throw PythonError();
  return pointer;
}

}  // namespace phi::python
