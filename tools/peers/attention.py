from collections.abc import Callable
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from phi_kernels import ops

from .timing import Inputs, Shape, Table, matches, noise

SHAPES: list[Shape] = [
    (1, 128, 12, 64),
    (32, 128, 12, 64),
    (32, 384, 16, 64),
    (64, 512, 12, 64),
    (64, 256, 12, 32),
    (4, 4096, 16, 128),
]


def ours(qkv: Any, bias: Any = None) -> Any:
    return ops.flash_attn(*qkv.unbind(2), attn_mask=bias)


def on(backend: Any) -> Callable[..., Any]:
    def attend(qkv: Any, bias: Any = None) -> Any:
        q, k, v = qkv.permute(2, 0, 3, 1, 4)
        with sdpa_kernel(backend):
            return torch.nn.functional.scaled_dot_product_attention(q, k, v, bias).transpose(1, 2)

    return attend


def table(kind: str, shapes: list[Shape]) -> Table:
    def make_inputs(batch: int, length: int, heads: int, size: int) -> Inputs:
        qkv = noise("float16", batch, length, 3, heads, size)
        if kind == "no":
            return [qkv]
        rows = (heads, length) if kind == "full" else (1, 1)
        return qkv, noise("float16", batch, *rows, length)

    contenders: dict[str, Callable[..., Any] | None] = {
        "libphi": ours,
        "cuDNN": on(SDPBackend.CUDNN_ATTENTION),
        "FlashAttention-2": on(SDPBackend.FLASH_ATTENTION) if kind == "no" else None,
    }
    return Table(
        f"attention_{kind}_bias",
        f"flash_attn on packed float16 QKV, {kind} bias",
        "batch x length x heads x size",
        shapes,
        make_inputs,
        contenders,
        matches(on(SDPBackend.MATH)),
    )


TABLES = [table("key", SHAPES), table("full", SHAPES[:-1]), table("no", SHAPES)]
