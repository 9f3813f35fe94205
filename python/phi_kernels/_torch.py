"""PyTorch as a Framework. An op reads and writes memory, unseen by PyTorch's dispatcher."""

import functools
import sys
from typing import Any

from . import _abi, _dtypes
from ._framework import Framework, require_version
from ._library import Device


@functools.cache
def framework() -> Framework:
    torch = require_version(sys.modules["torch"], 2, 11)
    dtypes = {code: getattr(torch, name) for code, name in _dtypes.NAMES.items()}
    # Inductor's allocators, which skip the dispatcher, and so take half the time of torch.empty.
    on_cpu = torch._C._dynamo.guards._empty_strided_cpu
    on_current_gpu = torch._C._dynamo.guards._empty_strided_cuda
    current_gpu: Any = getattr(torch._C, "_cuda_getDevice", None)

    def quick_empty(device: Device) -> Any:
        if device.type == _abi.CPU:
            return on_cpu
        return on_current_gpu if device.id == current_gpu() else None

    def empty(shape: tuple[int, ...], dtype: int, device: Device) -> Any:
        return torch.empty(shape, dtype=dtypes[dtype], device=f"cuda:{device.id}")

    def prepare(tensor: Any, op: str, name: str, is_output: bool) -> tuple[Any, None]:
        if not _owns_its_values(torch, type(tensor)):
            raise TypeError(f"{op}: {name} must be a real tensor, but is a {type(tensor).__name__}")
        if is_output and (tensor.is_neg() or tensor.is_conj()):
            raise ValueError(f"{op}: {name} is an output, but is a negated or conjugated view")
        return tensor.detach().resolve_conj().resolve_neg(), None

    return Framework(
        empty,
        exchange_api=torch.Tensor.__dlpack_c_exchange_api__,
        is_lazy=torch.Tensor.is_neg,
        note_writes=torch._C._increment_version,  # or autograd would not see that they changed
        quick_empty=quick_empty,
        dtypes=dtypes,
        prepare=prepare,
    )


def framework_of(kind: type) -> Framework:
    usual = framework()
    is_real = _owns_its_values(sys.modules["torch"], kind)
    return usual if is_real else usual._replace(exchange_api=None)


def _owns_its_values(torch: Any, kind: Any) -> bool:
    """A FakeTensor or a DTensor has no memory that holds them."""
    return kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__
