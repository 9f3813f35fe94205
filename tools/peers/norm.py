from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from phi_kernels import ops

from .sampling import flashinfer
from .timing import Inputs, Shape, Table, noise

EPSILON = 1e-5
SHAPES: list[Shape] = [
    *[(1, 4096), (32, 4096), (256, 8192), (4096, 768), (32768, 768)],
    *[(16384, 4096), (8192, 8192), (4096, 16384), (16384, 1001)],
]


def operands(kinds: str) -> Callable[..., Inputs]:
    """'r' is a matrix of rows, 'c' a value for each column, and 'f' the same in float32."""
    return lambda rows, width: [
        noise("float32" if kind == "f" else "bfloat16", *[rows] * (kind == "r"), width)
        for kind in kinds
    ]


def layer_norm(x: Any, weight: Any, bias: Any) -> Any:
    return functional.layer_norm(x, x.shape[-1:], weight.to(x.dtype), bias.to(x.dtype), EPSILON)


def fused_layer_norm(x: Any, bias: Any, residual: Any, weight: Any, shift: Any) -> Any:
    total = x + bias + residual
    return layer_norm(total, weight, shift), total


def fused_rms_norm(x: Any, residual: Any, weight: Any) -> Any:
    total = x + residual
    return functional.rms_norm(total, x.shape[-1:], weight, EPSILON), total


def rms_norm_in_flashinfer(x: Any, residual: Any, weight: Any) -> Any:
    """It works in place, so a call that is checked gets copies."""
    if not torch.cuda.is_current_stream_capturing():
        x, residual = x.clone(), residual.clone()
    flashinfer.norm.fused_add_rmsnorm(x, residual, weight, EPSILON)
    return x, residual


def layer_norm_inputs(rows: int, width: int) -> Inputs:
    """The last two are the weights again, in the float32 that FlashInfer needs."""
    x, weight, bias = operands("rcc")(rows, width)
    return x, weight, bias, weight.float(), bias.float()


def layer_norm_in_flashinfer(*inputs: Any) -> Any:
    return flashinfer.norm.layernorm(inputs[0], *inputs[3:], EPSILON)


def embedding_inputs(batch: int, length: int) -> Inputs:
    """BERT-base's tables, with the positions in order."""
    ids = [torch.randint(rows, (batch, length), device="cuda") for rows in (30522, 2)]
    ids.insert(1, torch.arange(length, device="cuda")[None])
    tables = [noise("float16", rows, 768) for rows in (30522, 512, 2)]
    return [*ids, *tables, noise("float16", 768), noise("float16", 768)]


def embedding(*inputs: Any) -> Any:
    words, positions, types = map(functional.embedding, inputs[:3], inputs[3:6])
    return layer_norm(words + positions + types, inputs[7], inputs[6])


TABLES = [
    Table.beside_torch(
        "fused_layer_norm",
        "bias + residual + layer norm: bfloat16, with float32 weights",
        ("rows x width", SHAPES),
        operands("rcrff"),
        lambda *inputs: ops.fused_layer_norm(*inputs, EPSILON),
        fused_layer_norm,
    ),
    Table.beside_torch(
        "rms_norm",
        "residual + RMS norm: bfloat16",
        ("rows x width", SHAPES),
        operands("rrc"),
        lambda x, residual, weight: ops.rms_norm(x, None, residual, weight, None, EPSILON, 1),
        fused_rms_norm,
    ).with_peer("FlashInfer", rms_norm_in_flashinfer if flashinfer else None),
    Table.beside_torch(
        "layer_norm",
        "layer_norm: bfloat16",
        ("rows x width", [(32768, 768), (16384, 4096)]),
        layer_norm_inputs,
        lambda *inputs: ops.layer_norm(*inputs[:3]),
        lambda *inputs: layer_norm(*inputs[:3]),
    ).with_peer("FlashInfer", layer_norm_in_flashinfer if flashinfer else None),
    Table.beside_torch(
        "embedding",
        "embeddings + layer norm: float16, tables of 30522, 512 and 2 x 768",
        ("batch x length", [(1, 128), (64, 512)]),
        embedding_inputs,
        lambda *inputs: ops.fused_embedding_eltwise_layernorm(inputs[:3], inputs[3:6], *inputs[6:]),
        embedding,
    ),
]
