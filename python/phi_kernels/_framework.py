"""How an array library is described to the native module."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ._library import Device


class Framework(NamedTuple):
    """The native module reads these fields by position."""

    empty: Callable[[tuple[int, ...], int, Device], Any]
    # A GPU's current stream. Without it or exchange_api, calls use the default stream and wait.
    stream: Callable[[int], int] | None = None
    finish: Callable[[Any], Any] | None = None
    # DLPack's C functions, which serve a tensor unless it is_lazy: its memory is not its value.
    exchange_api: object = None
    is_lazy: Callable[[Any], bool] | None = None
    # From the first tensor and the dtype attribute, either of which may be None, the one to use.
    refine: Callable[[Any, Any], "Framework"] | None = None
    # It is given the caller's own tensors that a call has written.
    note_writes: Callable[[list[Any]], None] | None = None
    # For a device, a C function to use in place of `empty`, or None. It takes a shape, strides and
    # one of `dtypes`.
    quick_empty: Callable[[Device], Any] | None = None
    dtypes: dict[int, Any] | None = None
    # prepare(tensor, op, name, is_output) returns what to ask for a capsule, or raises. With that
    # comes the tensor's dtype, if the capsule will have another.
    prepare: Callable[[Any, str, str, bool], tuple[Any, int | None]] | None = None


def require_version(module: Any, major: int, minor: int) -> Any:
    found = module.__version__
    if [int(part) for part in found.split(".")[:2]] < [major, minor]:
        raise ImportError(
            f"phi_kernels needs {module.__name__} {major}.{minor} or later, but this is {found}"
        )
    return module
