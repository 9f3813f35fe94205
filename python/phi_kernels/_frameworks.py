"""What a call needs from the caller's array library. The native module calls into this one."""

import functools
import re
import sys
from typing import Any

from . import _abi, _dtypes, _numpy, _torch
from ._framework import Framework
from ._library import Device
from ._tensor import Tensor

_LEGACY_DEFAULT_STREAM = 1  # DLPack's number for it


@functools.cache
def _cupy() -> Framework:
    cupy = sys.modules["cupy"]

    def empty(shape: tuple[int, ...], dtype: int, device: Device) -> object:
        with cupy.cuda.Device(device.id):
            return cupy.empty(shape, _dtypes.NAMES[dtype])

    return Framework(empty, lambda gpu: cupy.cuda.get_current_stream(gpu).ptr)


def _tell_paddle(written: list[Any]) -> None:
    for tensor in written:
        tensor._bump_inplace_version()


def _refuse_outputs(tensor: Any, op: str, name: str, is_output: bool) -> tuple[Any, None]:
    """DLPack before 1.0 has no flag for this, so the capsule would be taken as writable."""
    if is_output:
        raise ValueError(f"{op}: {name} is an output, but a {type(tensor).__name__} is immutable")
    return tensor, None


def _recognise(tensor: Any) -> Framework:
    packages = {base.__module__.partition(".")[0] for base in type(tensor).__mro__}
    if "torch" in packages:
        return _torch.framework_of(type(tensor))
    if "numpy" in packages:
        return _numpy.framework()
    if "cupy" in packages:
        return _cupy()
    namespace = getattr(tensor, "__array_namespace__", lambda: None)()
    return Framework(
        Tensor,
        finish=getattr(namespace, "from_dlpack", None),
        note_writes=_tell_paddle if "paddle" in packages else None,
        prepare=_refuse_outputs if packages & {"jax", "tensorflow"} else None,
    )


by_type: dict[type, Framework] = {}  # the native module looks here first


def for_tensor(tensor: Any) -> Framework:
    framework = by_type.get(type(tensor))
    if framework is None:
        framework = by_type[type(tensor)] = _recognise(tensor)
    return framework


def for_device(name: object, op: str) -> tuple[Framework, tuple[int, int]]:
    """For a call with no tensor. A torch.device gives PyTorch tensors on the CPU too."""
    match = re.fullmatch(r"cpu|cuda(?::(\d+))?", "cpu" if name is None else str(name))
    if match is None:
        raise ValueError(f'{op}: device must be "cpu", "cuda" or "cuda:N", but is {name!r}')
    if match[0] == "cpu":
        return (_torch.framework() if type(name).__module__ == "torch" else _numpy.framework()), (
            _abi.CPU,
            0,
        )
    if (torch := _torch_with_cuda()) is None:
        return Framework(Tensor), (_abi.CUDA, int(match[1] or 0))
    torch.cuda.init()
    return _torch.framework(), (_abi.CUDA, int(match[1] or torch.cuda.current_device()))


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
    return int(kind), int(number or 0)  # Paddle has None for the CPU


def capsule_of(
    tensor: Any, stream: int, op: str, name: str, is_output: bool
) -> tuple[object, int | None]:
    """With the tensor's dtype, if the capsule has another."""
    dtype = None
    if prepare := for_tensor(tensor).prepare:
        tensor, dtype = prepare(tensor, op, name, is_output)
    on_gpu = device_of(tensor, op, name)[0] in (_abi.CUDA, _abi.CUDA_MANAGED)
    ready_on = (stream or _LEGACY_DEFAULT_STREAM) if on_gpu else None
    try:
        try:
            return tensor.__dlpack__(stream=ready_on, max_version=(1, 0)), dtype
        except TypeError:  # a producer from before DLPack 1.0, such as CuPy 13
            return tensor.__dlpack__(stream=ready_on), dtype
    except Exception as error:
        raise _unusable(tensor, op, name, error) from error
