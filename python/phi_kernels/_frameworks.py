"""What a call needs from the caller's array library. The native module calls into this one."""

import functools
import importlib
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _abi, _dtypes
from ._library import Device
from ._tensor import Tensor

_LEGACY_DEFAULT_STREAM = 1  # DLPack's number for it


class Framework(NamedTuple):
    """The native module reads these fields by position."""

    empty: Callable[[tuple[int, ...], int, Device], Any]
    # A GPU's current stream. Without it, calls use the default stream and wait for it.
    stream: Callable[[int], int] | None = None
    finish: Callable[[Any], Any] | None = None
    exchange_api: object = None


@functools.cache
def _torch() -> Framework:
    torch = sys.modules["torch"]

    # new_empty with loose extents takes half the time of torch.empty with keywords.
    @functools.cache
    def maker(dtype: int, device: Device) -> Any:
        place = f"cuda:{device.id}" if device.type == _abi.CUDA else "cpu"
        return torch.empty(0, dtype=getattr(torch, _dtypes.NAMES[dtype]), device=place).new_empty

    def empty(shape: tuple[int, ...], dtype: int, device: Device) -> object:
        return maker(dtype, device)(*shape or [()])

    return Framework(
        empty,
        lambda gpu: torch.cuda.current_stream(gpu).cuda_stream,
        exchange_api=getattr(torch.Tensor, "__dlpack_c_exchange_api__", None),
    )


@functools.cache
def _numpy() -> Framework:
    numpy = importlib.import_module("numpy")

    def empty(shape: tuple[int, ...], dtype: int, device: Device) -> object:
        name = _dtypes.NAMES[dtype]
        return numpy.empty(shape, name) if hasattr(numpy, name) else Tensor(shape, dtype, device)

    return Framework(empty)


@functools.cache
def _cupy() -> Framework:
    cupy = sys.modules["cupy"]

    def empty(shape: tuple[int, ...], dtype: int, device: Device) -> object:
        with cupy.cuda.Device(device.id):
            return cupy.empty(shape, _dtypes.NAMES[dtype])

    return Framework(empty, lambda gpu: cupy.cuda.get_current_stream(gpu).ptr)


_KNOWN = {"torch": _torch, "numpy": _numpy, "cupy": _cupy}
_by_type: dict[type, Framework] = {}


def for_tensor(tensor: Any) -> Framework:
    framework = _by_type.get(type(tensor))
    if framework is None:
        framework = _by_type[type(tensor)] = _recognise(tensor)
    return framework


def _recognise(tensor: Any) -> Framework:
    for base in type(tensor).__mro__:
        if known := _KNOWN.get(base.__module__.partition(".")[0]):
            return known()
    namespace = getattr(tensor, "__array_namespace__", lambda: None)()
    return Framework(Tensor, finish=getattr(namespace, "from_dlpack", None))


def for_device(name: object, op: str) -> tuple[Framework, tuple[int, int]]:
    """For a call with no tensor. A torch.device gives PyTorch tensors on the CPU too."""
    match = re.fullmatch(r"cpu|cuda(?::(\d+))?", "cpu" if name is None else str(name))
    if match is None:
        raise ValueError(f'{op}: device must be "cpu", "cuda" or "cuda:N", but is {name!r}')
    if match[0] == "cpu":
        return (_torch() if type(name).__module__ == "torch" else _numpy()), (_abi.CPU, 0)
    if (torch := _torch_with_cuda()) is None:
        return Framework(Tensor), (_abi.CUDA, int(match[1] or 0))
    return _torch(), (_abi.CUDA, int(match[1] or torch.cuda.current_device()))


def _torch_with_cuda() -> Any:
    torch = sys.modules.get("torch")
    return torch if torch is not None and torch.cuda.is_available() else None


def current_stream(device: Device) -> int:
    """PyTorch's, if it is in use."""
    torch = _torch_with_cuda() if device.type == _abi.CUDA else None
    return 0 if torch is None else int(torch.cuda.current_stream(device.id).cuda_stream)


def _unusable(tensor: object, op: str, name: str, error: Exception) -> TypeError:
    if not hasattr(tensor, "__dlpack__"):
        return TypeError(
            f"{op}: {name} must be an array that supports DLPack, but is a {type(tensor).__name__}"
        )
    return TypeError(f"{op}: {name} cannot be shared through DLPack: {error}")


def device_of(tensor: Any, op: str, name: str) -> tuple[int, int]:
    try:
        kind, number = tensor.__dlpack_device__()
    except Exception as error:
        raise _unusable(tensor, op, name, error) from error
    return int(kind), int(number)


def capsule_of(tensor: Any, stream: int, op: str, name: str) -> object:
    on_gpu = device_of(tensor, op, name)[0] in (_abi.CUDA, _abi.CUDA_MANAGED)
    ready_on = (stream or _LEGACY_DEFAULT_STREAM) if on_gpu else None
    try:
        try:
            return tensor.__dlpack__(stream=ready_on, max_version=(1, 0))
        except TypeError:  # a producer from before DLPack 1.0
            return tensor.__dlpack__(stream=ready_on)
    except Exception as error:
        raise _unusable(tensor, op, name, error) from error
