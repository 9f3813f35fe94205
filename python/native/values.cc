#include "python/native/values.h"

#include <cstring>

namespace phi::python {
namespace {

// Sets nothing and returns false for an object that is neither a string nor a number.
bool ReadItem(PyObject* object, const char* op, const char* name, phi_value* value) {
  if (PyUnicode_Check(object)) {
    Py_ssize_t size = 0;
    value->kind = PHI_VALUE_STRING;
    value->as.string = PyUnicode_AsUTF8AndSize(object, &size);
    if (value->as.string == nullptr) throw PythonError();
    if (std::strlen(value->as.string) != static_cast<size_t>(size)) {
      Raise(PyExc_ValueError, "%s: %s holds a null character", op, name);
    }
  } else if (!PyNumber_Check(object) || PySequence_Check(object)) {
    return false;
  } else if (PyIndex_Check(object)) {
    int overflow = 0;
    value->kind = PyBool_Check(object) ? PHI_VALUE_BOOL : PHI_VALUE_INT;
    value->as.integer = CheckedNumber(PyLong_AsLongLongAndOverflow(object, &overflow));
    if (overflow != 0)
      Raise(PyExc_ValueError, "%s: %s: %R does not fit in 64 bits", op, name, object);
  } else {
    value->kind = PHI_VALUE_REAL;
    value->as.real = CheckedNumber(PyFloat_AsDouble(object));
  }
  return true;
}

}  // namespace

phi_value ValueReader::Read(PyObject* object, const char* op, const char* name) {
  phi_value value{};
  if (object == Py_None || ReadItem(object, op, name, &value)) return value;

  // A tuple of our own keeps the items, and so their strings, alive.
  Object tuple(PySequence_Check(object) ? PySequence_Tuple(object) : nullptr);
  PyErr_Clear();
  std::vector<phi_value>& items = lists_.emplace_back(tuple ? PyTuple_Size(tuple.get()) : 0);
  bool is_list = tuple != nullptr;
  for (size_t i = 0; is_list && i < items.size(); ++i) {
    is_list = ReadItem(PyTuple_GetItem(tuple.get(), i), op, name, &items[i]);
  }
  if (!is_list) {
    Raise(PyExc_TypeError, "%s: %s must be a number, a string or a list of those, but is %R", op,
          name, object);
  }
  sequences_.push_back(std::move(tuple));
  value.kind = PHI_VALUE_LIST;
  value.as.list = {items.data(), items.size()};
  return value;
}

phi_tensor ValueReader::ReadNumber(PyObject* number, const char* op, const phi_argument& input) {
  const phi_value value = Read(number, op, input.name);
  const bool is_real = value.kind == PHI_VALUE_REAL;
  phi_tensor tensor{};
  tensor.dl.device = {kDLCPU, 0};
  if ((input.flags & PHI_ARGUMENT_OR_FLOAT32) != 0) {
    tensor.dl.dtype = {kDLFloat, 32, 1};
    tensor.dl.data =
        &reals_.emplace_front(is_real ? value.as.real : static_cast<double>(value.as.integer));
  } else {
    if (is_real)
      Raise(PyExc_TypeError, "%s: %s must be a whole number, but is %R", op, input.name, number);
    tensor.dl.dtype = {kDLInt, 64, 1};
    tensor.dl.data = &integers_.emplace_front(value.as.integer);
  }
  return tensor;
}

}  // namespace phi::python
