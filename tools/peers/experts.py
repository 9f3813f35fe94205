"""A whole expert layer: the router, the gate, the sort, two products with SwiGLU, and the sum."""

import functools
from typing import Any

import torch
from torch.nn import functional

from phi_kernels import ops

from .timing import Inputs, Shape, Table, noise

# The experts, those of a token, the width and an expert's inner width.
LAYERS = {"Qwen3-30B": (128, 8, 2048, 768), "Mixtral": (8, 2, 4096, 14336)}


@functools.lru_cache(maxsize=1)
def weights_of(model: str) -> tuple[Any, Any]:
    """They are far larger than L2, so all calls share them."""
    experts, _, width, inner = LAYERS[model]
    shapes = (experts, 2 * inner, width), (experts, width, inner)
    gate_up, down = (noise("bfloat16", *shape).div_(50) for shape in shapes)
    return gate_up, down


def make_inputs(model: str, routing: str, tokens: int) -> Inputs:
    """The router passes on x's first columns, which so decide the routing, with no near ties."""
    experts, top_k, width, _ = LAYERS[model]
    order = torch.rand(tokens, experts, device="cuda")
    if routing == "skewed":
        order[:, 0] = torch.arange(tokens, device="cuda") % 2 * -3 + 2
    x = noise("bfloat16", tokens, width)
    x[:, :experts] = (order.argsort(1).argsort(1) - experts) / 32
    router = torch.eye(experts, width, dtype=torch.bfloat16, device="cuda")
    return x, router, weights_of(model), top_k


def in_libphi(x: Any, router: Any, weights: tuple[Any, Any], top_k: int) -> Any:
    shares, ids = ops.moe_gate(ops.linear(x, router, out_dtype=torch.float32), top_k=top_k)
    _, offsets, positions, ranks = ops.moe_sort(ids, len(router))
    inner = ops.grouped_linear(x, weights[0], offsets, positions, top_k=top_k, activation="swiglu")
    return ops.moe_combine(ops.grouped_linear(inner, weights[1], offsets), shares, ranks)


def in_torch(x: Any, router: Any, weights: tuple[Any, Any], top_k: int) -> Any:
    best, ids = functional.linear(x, router).float().topk(top_k)
    experts, positions = ids.flatten().sort(stable=True)
    every = torch.arange(len(router), device=x.device)
    ends = torch.searchsorted(experts, every, right=True, out_int32=True)
    gate, up = torch._grouped_mm(x[positions // top_k], weights[0].mT, ends).chunk(2, 1)
    results = torch._grouped_mm(functional.silu(gate) * up, weights[1].mT, ends)
    slots = torch.arange(len(positions), device=x.device)
    ranks = torch.empty_like(slots).scatter_(0, positions, slots).view_as(ids)
    return (results[ranks] * best.softmax(1)[..., None]).sum(1).to(x.dtype)


def check(inputs: Inputs, out: Any) -> None:
    """The last token, in float32."""
    x, router, (gate_up, down), top_k = inputs
    row = x[-1].float()
    best, ids = (router.float() @ row).topk(top_k)
    gate, up = (gate_up[ids].float() @ row).chunk(2, 1)
    results = down[ids].float() @ (functional.silu(gate) * up)[..., None]
    expected = best.softmax(0) @ results[..., 0]
    error = (out[-1] - expected).norm() / expected.norm()
    if not error < 0.01:
        raise RuntimeError(f"a result is wrong by {error:.2g} of its size")


SHAPES: list[Shape] = [
    (model, routing, tokens)
    for model in LAYERS
    for routing, batches in [("even", (1, 64, 4096)), ("skewed", (64, 4096))]
    for tokens in batches
]
TABLES = [
    Table(
        "expert_layer",
        "A whole expert layer: bfloat16. With skewed routing, half of the tokens choose one expert",
        "shapes, routing, tokens",
        SHAPES,
        make_inputs,
        {"libphi": in_libphi, "torch.compile": torch.compile(in_torch, dynamic=False)},
        check,
        rest_seconds=0.2,
        launches=8,
    )
]
