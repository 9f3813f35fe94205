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
    is_jit_tracing, mode_count = torch._C._is_tracing, torch._C._len_torch_dispatch_stack
    dispatch = torch.utils._python_dispatch

    # new_empty with loose extents takes half the time of torch.empty with keywords.
    @functools.cache
    def maker(dtype: int, device: Device) -> Any:
        place = f"cuda:{device.id}" if device.type == _abi.CUDA else "cpu"
        return torch.empty(0, dtype=getattr(torch, _dtypes.NAMES[dtype]), device=place).new_empty

    def empty(shape: tuple[int, ...], dtype: int, device: Device) -> object:
        return maker(dtype, device)(*shape or [()])

    def check_call(op: str) -> None:
        # The last is for the modes of make_fx(pre_dispatch=True), which are on no stack.
        if is_jit_tracing() or mode_count() or dispatch._is_in_torch_dispatch_mode:
            _refuse_tracers(torch, op)

    def prepare(tensor: Any, op: str, name: str, is_output: bool) -> Any:
        check_call(op)
        if not _owns_its_values(torch, type(tensor)):
            raise TypeError(f"{op}: {name} must be a real tensor, but is a {type(tensor).__name__}")
        if is_output and (tensor.is_neg() or tensor.is_conj()):
            raise ValueError(f"{op}: {name} is an output, but is a negated or conjugated view")
        return tensor.detach().resolve_conj().resolve_neg()

    return Framework(
        empty,
        exchange_api=torch.Tensor.__dlpack_c_exchange_api__,
        is_lazy=torch.Tensor.is_neg,
        check_call=check_call,
        note_writes=torch._C._increment_version,  # or autograd would not see that they changed
        prepare=prepare,
    )


def framework_of(kind: type) -> Framework:
    usual = framework()
    is_real = _owns_its_values(sys.modules["torch"], kind)
    return usual if is_real else usual._replace(exchange_api=None)


def _owns_its_values(torch: Any, kind: Any) -> bool:
    """A FakeTensor or a DTensor has no memory that holds them."""
    return kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__


def _refuse_tracers(torch: Any, op: str) -> None:
    """Modes that only watch, such as a FLOP counter, do no harm."""
    from torch.fx.experimental.proxy_tensor import get_proxy_mode

    if torch._C._is_tracing():
        tracer = "torch.jit.trace"
    elif get_proxy_mode() is not None:
        tracer = "make_fx or torch.export"
    elif torch._guards.active_fake_mode() is not None:
        tracer = "FakeTensorMode"
    else:
        return
    raise RuntimeError(f"{op} cannot be called under {tracer}, which would not see what it does")
