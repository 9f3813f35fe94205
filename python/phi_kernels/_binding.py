"""Turns a library's ops into Python functions."""

import ctypes as c
from collections.abc import Callable
from typing import Any

from . import _abi, _dtypes, _frameworks, _native
from ._library import Library
from ._schema import Argument, Schema, identifier

_FUNCTIONS = ("phi_op_call", "phi_op_infer_shapes", "phi_op_workspace_bytes", "phi_context_wait")


class _BoundOp(c.Structure):
    """BoundOp in native/module.cc."""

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


def _passed(schema: Schema, argument: Argument) -> str:
    if argument.is_list:
        return f"_as_tuple({argument.name}, '{schema.name}: {argument.name}')"
    if argument.may_be_on_host and argument in schema.inputs:
        return f"_on_host({argument.name}, '{schema.name}: {argument.name}')"
    if argument.is_in_place:
        return f"({identifier(argument.may_alias)} if {argument.name} is None else {argument.name})"
    return f"_dtype_name({argument.name})" if argument.type == "DataType" else argument.name


def bind(library: Library, name: str) -> dict[str, Callable[..., Any]]:
    """The op's function, under its name and its aliases.

    It is compiled from source, as dataclasses' methods are, so that Python itself matches keywords,
    reports wrong ones and shows the signature.
    """
    op, schema = find(library, name)
    raw_schema = c.cast(library.api.phi_op_schema(op), c.c_void_p)
    functions = map(library.address_of, _FUNCTIONS)
    bound = _BoundOp(op, raw_schema, *functions, library, library.devices, _frameworks, schema.name)
    arguments = schema.inputs + schema.attributes + schema.outputs
    passed = [str(c.addressof(bound)), "device" if schema.takes_device else "None"]
    passed += [_passed(schema, argument) for argument in arguments]
    source = "\n".join(
        [
            "from __future__ import annotations",
            schema.definition("_defaults[{0.name!r}]"),
            f"    return _call({', '.join(passed)})",
        ]
    )
    scope: dict[str, Any] = {
        "__name__": "phi_kernels.ops",
        "_bound": bound,  # keeps it alive
        "_call": _native.call,
        "_as_tuple": _as_tuple,
        "_on_host": _on_host,
        "_dtype_name": _dtypes.name_of,
        "_defaults": {argument.name: argument.default for argument in arguments},
    }
    exec(compile(source, f"<phi_kernels.ops.{schema.name}>", "exec"), scope)
    scope[schema.name].__doc__ = schema.docstring()
    return dict.fromkeys([schema.name, *schema.aliases], scope[schema.name])
