"""Each contender gets the same codes and scales, in its own layout."""

from typing import Any

import torch

from phi_kernels import ops

from .linear import LAYERS
from .timing import Inputs, Shape, Table, noise

GROUP = 128
E4M3 = torch.float8_e4m3fn


def int4_inputs(tokens: int, outputs: int, depth: int) -> Inputs:
    codes = torch.randint(16, (outputs, depth), dtype=torch.uint8, device="cuda")
    scales = noise("bfloat16", outputs, depth // GROUP).div_(200)
    weight = (codes.unflatten(1, (-1, GROUP)).bfloat16() - 8) * scales[..., None]
    # PyTorch takes pairs of codes, and adds an offset to scale * (code - 8).
    theirs = torch._convert_weight_to_int4pack(codes[:, ::2] << 4 | codes[:, 1::2], 8)
    with_offsets = torch.stack([scales.T, torch.zeros_like(scales.T)], -1)
    # Only tensors count towards the bytes that decide how many copies there are.
    others = (theirs, with_offsets, weight.flatten(1))
    return noise("bfloat16", tokens, depth), ops.weight_pack(codes, 4), scales, others


def e4m3_inputs(tokens: int, outputs: int, depth: int) -> Inputs:
    """All scales are equal, so that one for the whole tensor gives the same product."""
    x, weight = (noise("float32", rows, depth).mul_(50).to(E4M3) for rows in (tokens, outputs))
    x_scale, scale = (torch.full((rows, 1), 0.003, device="cuda") for rows in (tokens, outputs))
    return x, weight, x_scale, scale


def check_against(out: Any, x: Any, last_weights: Any) -> None:
    expected = x.double() @ last_weights.double().T
    error = (out[:, -len(last_weights) :] - expected).norm() / expected.norm()
    if not error < 0.006:
        raise RuntimeError(f"a result is wrong by {error:.2g} of its size")


INT4 = {
    "libphi": lambda x, weight, scales, _: ops.quant_linear(x, weight, scales, bits=4),
    "PyTorch int4": lambda x, _w, _s, its: torch._weight_int4pack_mm(x, its[0], GROUP, its[1]),
    "cuBLAS, bfloat16": lambda x, _w, _s, its: x @ its[2].T,
}
IN_E4M3 = {
    "libphi": lambda x, weight, x_scale, scale: ops.quant_linear(
        x, weight, scale, x_scale=x_scale, bits=8, out_dtype=torch.bfloat16
    ),
    "cuBLASLt, one scale": lambda x, weight, x_scale, scale: torch._scaled_mm(
        x, weight.T, x_scale[0, 0], scale[0, 0], out_dtype=torch.bfloat16
    ),
}


def tables(kind: str, batches: list[int], rest_seconds: float, launches: int) -> list[Table]:
    shapes: list[Shape] = [(m, *layer) for layer in LAYERS[:4] for m in batches]
    common: dict[str, Any] = {"rest_seconds": rest_seconds, "launches": launches}
    return [
        Table(
            f"quant_int4_{kind}",
            f"quant_linear at {kind} sizes: int4 in groups of {GROUP}, with bfloat16",
            "M x N x K",
            shapes,
            int4_inputs,
            INT4,
            lambda given, out: check_against(out, given[0], given[3][2][-300:]),
            **common,
        ),
        Table(
            f"quant_e4m3_{kind}",
            f"quant_linear at {kind} sizes: both e4m3, with a scale for each row and channel",
            "M x N x K",
            shapes,
            e4m3_inputs,
            IN_E4M3,
            lambda given, out: check_against(
                out, given[0].float() * given[2], given[1][-300:].float() * given[3][-300:]
            ),
            **common,
        ),
    ]


TABLES = [*tables("decode", [1, 16, 64], 0, 32), *tables("prefill", [256, 4096], 0.2, 8)]
