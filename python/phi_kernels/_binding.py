"""Turns a library's ops into Python functions."""

import ctypes as c
import functools
from collections.abc import Callable
from typing import Any

from . import _abi, _dtypes, _frameworks, _native, _pytorch, distributed
from ._library import Library
from ._schema import Argument, Schema, identifier

_FUNCTIONS = ("phi_op_call", "phi_op_infer_shapes", "phi_op_workspace_bytes", "phi_context_wait")


class _BoundOp(c.Structure):
    """BoundOp in native/bound_op.h."""

    _fields_ = (
        *((name, c.c_void_p) for name in ("op", "schema", *_FUNCTIONS)),
        *((name, c.py_object) for name in ("library", "devices", "hooks", "name")),
    )


def find(library: Library, name: str) -> tuple[c.c_void_p, Schema]:
    op = c.c_void_p()
    library.check(library.api.phi_op_find(name.encode(), c.byref(op)))
    return op, Schema(library.api.phi_op_schema(op).contents)


def _as_tuple(tensors: object, label: str) -> tuple[object, ...] | None:
    if tensors is None or isinstance(tensors, list | tuple):
        return None if tensors is None else tuple(tensors)
    raise TypeError(f"{label} must be a list of tensors, but is a {type(tensors).__name__}")


def _on_host(tensor: Any, label: str) -> Any:
    """Its value may decide an output's shape, which is needed before the call."""
    if not hasattr(tensor, "__dlpack_device__") or tensor.__dlpack_device__()[0] != _abi.CUDA:
        return tensor
    if not hasattr(tensor, "cpu"):
        raise ValueError(f"{label} must be on the host, but is on the GPU")
    return tensor.cpu()


class _Required:
    """The default of a parameter that must be given, where Python demands a default."""

    def __repr__(self) -> str:
        return "<required>"


_REQUIRED = _Required()


def _instead(given: object, default: object, synonym: object, label: str) -> object:
    if given != default:
        raise TypeError(f"{label} are one argument, but both were given")
    return synonym


def _passed(schema: Schema, argument: Argument) -> str:
    if argument.is_list:
        return f"_as_tuple({argument.name}, '{schema.name}: {argument.name}')"
    if argument.may_be_on_host and argument in schema.inputs:
        return f"_on_host({argument.name}, '{schema.name}: {argument.name}')"
    if argument.is_in_place:
        return f"({identifier(argument.may_alias)} if {argument.name} is None else {argument.name})"
    return f"_dtype_name({argument.name})" if argument.type == "DataType" else argument.name


def _source(schema: Schema, address: int, may_trace: bool) -> list[str]:
    late = schema.late_required()
    lines = [
        schema.definition(
            lambda a: f"_defaults[{a.name!r}]" if a.is_optional or a in late else None
        )
    ]
    for synonym, argument in schema.synonyms.items():
        name = argument.name
        label = f"{schema.name}: {name} and {synonym}"
        lines.append(f"    if {synonym} is not None:")
        lines.append(
            f"        {name} = _instead({name}, _defaults[{name!r}], {synonym}, {label!r})"
        )
    lines += [f"    if isinstance({a.name}, _Required): {a.name} = None" for a in late]

    device = "device" if schema.takes_device else "None"
    groups = schema.inputs, schema.attributes, schema.outputs
    if may_trace:
        tuples = ", ".join(f"({''.join(f'{a.name}, ' for a in group)})" for group in groups)
        lines.append("    if _pytorch.is_tracing():")
        lines.append(f"        return _pytorch.trace({schema.name!r}, {device}, {tuples})")
    dtype = next((a.name for a in schema.attributes if a.type == "DataType"), "None")
    passed = ", ".join(_passed(schema, argument) for group in groups for argument in group)
    return [*lines, f"    return _call({address}, {device}, {dtype}, {passed})"]


def _compile(schema: Schema, bound: _BoundOp, may_trace: bool) -> Callable[..., Any]:
    """From source, as dataclasses' methods are, so that Python itself matches keywords, reports
    wrong ones and shows the signature.

    Its helpers are in a closure, since TorchDynamo would look for globals in the module `ops`.
    """
    arguments = schema.inputs + schema.attributes
    helpers = {
        "_call": _native.call,
        "_pytorch": _pytorch,
        "_as_tuple": _as_tuple,
        "_on_host": _on_host,
        "_instead": _instead,
        "_dtype_name": _dtypes.name_of,
        "_Required": _Required,
        "_defaults": {a.name: a.default if a.is_optional else _REQUIRED for a in arguments},
    }
    source = [
        "from __future__ import annotations",
        f"def _make({', '.join(helpers)}):",
        *(f"    {line}" for line in _source(schema, c.addressof(bound), may_trace)),
        f"    return {schema.name}",
    ]
    scope: dict[str, Any] = {"__name__": "phi_kernels.ops", "_bound": bound}  # keeps it alive
    exec(compile("\n".join(source), f"<phi_kernels.ops.{schema.name}>", "exec"), scope)
    function: Callable[..., Any] = scope["_make"](**helpers)
    function.__qualname__ = schema.name
    function.__doc__ = schema.docstring()
    return function


class Op:
    """One of a library's ops."""

    def __init__(self, library: Library, name: str) -> None:
        op, self.schema = find(library, name)
        self.is_of_a_plugin = library.number > 0
        self.is_collective = self.schema.name in distributed._COLLECTIVES
        devices = distributed._current if self.is_collective else library.devices
        raw_schema = c.cast(library.api.phi_op_schema(op), c.c_void_p)
        functions = map(library.address_of, _FUNCTIONS)
        self._bound = _BoundOp(
            op, raw_schema, *functions, library, devices, _frameworks, self.schema.name
        )
        self.function = _compile(self.schema, self._bound, may_trace=True)

    @functools.cached_property
    def run(self) -> Callable[..., Any]:
        """The same function, but it runs the kernel even while PyTorch traces."""
        return _compile(self.schema, self._bound, may_trace=False)

    def shapes(
        self, inputs: tuple[object, ...], attributes: tuple[object, ...]
    ) -> "_native.Shapes":
        return _native.shapes(c.addressof(self._bound), inputs, attributes)
