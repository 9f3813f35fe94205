"""NumPy as a Framework. Its DLPack knows nothing of ml_dtypes, so those arrays go as integers."""

import functools
import importlib
from typing import Any

from . import _dtypes
from ._framework import Framework, require_version
from ._library import Device
from ._tensor import Tensor


def _is_of_ml_dtypes(dtype: Any) -> bool:
    """For a scalar type, a numpy.dtype, or anything else."""
    return getattr(getattr(dtype, "type", dtype), "__module__", None) == "ml_dtypes"


def _prepare(array: Any, op: str, name: str, is_output: bool) -> tuple[Any, int | None]:
    if _is_of_ml_dtypes(array.dtype) and array.dtype.name in _dtypes.BEYOND_NUMPY:
        return array.view(f"{array.dtype.byteorder}u{array.itemsize}"), _dtypes.CODES[
            array.dtype.name
        ]
    return array, None


@functools.cache
def framework(has_ml_dtypes: bool = False) -> Framework:
    numpy = require_version(importlib.import_module("numpy"), 2, 1)

    def empty(shape: tuple[int, ...], dtype: int, device: Device) -> Any:
        name = _dtypes.NAMES[dtype]
        if name in _dtypes.BEYOND_NUMPY and not has_ml_dtypes:
            return Tensor(shape, dtype, device)
        return numpy.empty(shape, name)

    def refine(first: Any, dtype: Any) -> Framework:
        first_is = first is not None and _is_of_ml_dtypes(first.dtype)
        return framework(first_is or (dtype is not None and _is_of_ml_dtypes(dtype)))

    return Framework(empty, refine=refine, prepare=_prepare)
