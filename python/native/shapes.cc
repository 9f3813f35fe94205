// An op's shape function, for tensors that have no memory.
#include <deque>

#include "python/native/bound_op.h"
#include "python/native/framework.h"
#include "python/native/values.h"

namespace phi::python {

Object InferShapes(PyObject* const* arguments) {
  const BoundOp& bound = BoundOp::At(arguments[0]);
  const phi_schema& schema = *bound.schema;

  std::deque<std::vector<int64_t>> extents;
  std::vector<std::vector<phi_tensor>> tensors(schema.input_count);
  std::vector<phi_input> inputs(schema.input_count);
  for (size_t i = 0; i < inputs.size(); ++i) {
    PyObject* list = PyTuple_GetItem(arguments[1], i);
    for (Py_ssize_t j = 0; j < PyTuple_Size(list); ++j) {
      PyObject* described = PyTuple_GetItem(list, j);
      DLTensor& tensor = tensors[i].emplace_back().dl;
      tensor.device = {kDLCPU, 0};
      tensor.dtype = UnpackDtype(CheckedNumber(PyLong_AsLong(PyTuple_GetItem(described, 0))));
      tensor.shape = extents.emplace_back(ToExtents(PyTuple_GetItem(described, 1))).data();
      tensor.ndim = static_cast<int>(extents.back().size());
      tensor.data = ToPointer(PyTuple_GetItem(described, 2));
    }
    inputs[i] = {tensors[i].data(), tensors[i].size()};
  }
  ValueReader values;
  std::vector<phi_value> attributes(schema.attribute_count);
  for (size_t i = 0; i < attributes.size(); ++i)
    attributes[i] =
        values.Read(PyTuple_GetItem(arguments[2], i), schema.name, schema.attributes[i].name);

  const phi_arguments call{inputs.data(), inputs.size(), attributes.data(), attributes.size()};
  std::vector<phi_shape> shapes(schema.output_count);
  bound.Check(bound.infer_shapes(bound.op, &call, shapes.data(), shapes.size()));
  Object results = Checked(PyTuple_New(shapes.size()));
  for (size_t i = 0; i < shapes.size(); ++i) {
    const auto& [dtype, rank, sizes] = shapes[i];
    Object result =
        rank < 0 ? NewReference(Py_None)
                 : Checked(Py_BuildValue("lO", PackDtype(dtype), ToTuple(sizes, rank).get()));
    PyTuple_SetItem(results.get(), i, result.release());
  }
  return results;
}

}  // namespace phi::python
