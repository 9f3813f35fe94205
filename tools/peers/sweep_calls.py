"""The kinds of ordinary call that the sweep draws, each beside what a PyTorch user would write."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional

from phi_kernels import ops

from .timing import noise

FLOATS = ("float32", "float16", "bfloat16")
HALVES = FLOATS[1:]
# The extents of real models. Half of all draws take one of these, and the rest any in between.
TOKENS = (1, 8, 32, 64, 256, 2048, 8192)
WIDTHS = (384, 768, 1024, 2048, 4096, 5120, 8192, 14336)
WORDS = (32000, 50257, 128256, 151936, 262144)
FEW = (2, 3, 4, 8, 12, 16, 32)
SOME = (16, 64, 128, 224, 512)
MANY = (4096, 1 << 16, 1 << 20, 1 << 24)
HEAD_SIZES = (64, 128)
MOST_ELEMENTS = 1 << 26


@dataclass(frozen=True)
class Kind:
    name: str
    extents: Sequence[Sequence[int]]  # the usual values of each
    make_inputs: Callable[..., Sequence[Any]]  # from the dtype and the extents
    ours: Callable[..., Any]
    theirs: Callable[..., Any]
    dtypes: Sequence[str] = FLOATS
    most_work: int = MOST_ELEMENTS  # the product of the extents
    fixed: int = 0  # so many last extents keep to their usual values, and do not grow
    summary: Callable[[Any], Any] = torch.Tensor.double  # what the two results must agree on

    def draw(self, chance: random.Random) -> tuple[str, tuple[int, ...]]:
        while True:
            is_real = chance.random() < 0.5
            extents = tuple(
                chance.choice(usual)
                if is_real or i >= len(self.extents) - self.fixed
                else round(math.exp(chance.uniform(math.log(min(usual)), math.log(max(usual)))))
                for i, usual in enumerate(self.extents)
            )
            if math.prod(extents) <= self.most_work:
                return chance.choice(self.dtypes), extents


def one(dtype: str, *extents: int) -> list[Any]:
    return [noise(dtype, *extents)]


def integers(dtype: str, *extents: int) -> list[Any]:
    return [torch.randint(100, extents, device="cuda").to(getattr(torch, dtype))]


def with_row(dtype: str, rows: int, width: int) -> list[Any]:
    return [noise(dtype, rows, width), noise(dtype, width)]


def halves(dtype: str, rows: int, width: int) -> Sequence[Any]:
    return list(noise(dtype, rows, 2 * width).chunk(2, -1))


def last_tokens(dtype: str, rows: int, width: int) -> list[Any]:
    return [noise(dtype, rows, 3, width)[:, -1]]


def ids_among(dtype: str, count: int, experts: int) -> list[Any]:
    return [torch.randint(experts, (count,), device="cuda").to(getattr(torch, dtype)), experts]


def segments(dtype: str, count: int, length: int, width: int) -> list[Any]:
    offsets = length * torch.arange(count + 1, device="cuda").int()
    return [noise(dtype, count * length, width), offsets]


def heads(dtype: str, batch: int, queries: int, keys: int, size: int) -> list[Any]:
    """32 heads on 8."""
    return [noise(dtype, batch, n, h, size) for n, h in ((queries, 32), (keys, 8), (keys, 8))]


def sdpa(q: Any, k: Any, v: Any, causal: bool = False) -> Any:
    by_head = (x.transpose(1, 2) for x in (q, k, v))
    out = functional.scaled_dot_product_attention(*by_head, is_causal=causal, enable_gqa=True)
    return out.transpose(1, 2)


def pages(dtype: str, batch: int, keys: int, size: int) -> list[Any]:
    """A decode, whose pages of 16 are in order so that PyTorch can read them too."""
    count = -(-keys // 16)
    q, *caches = heads(dtype, batch, 1, 16 * count, size)
    tables = torch.arange(batch * count, device="cuda").int().view(batch, count)
    offsets = torch.arange(batch + 1, device="cuda").int()
    return [q, *caches, tables, offsets, torch.full_like(offsets[1:], keys), keys]


def paged(q: Any, k: Any, v: Any, tables: Any, offsets: Any, lengths: Any, _: int) -> Any:
    caches = (x.view(-1, 16, *x.shape[2:]) for x in (k, v))
    scale = q.shape[-1] ** -0.5
    return ops.paged_attention(q[:, 0], *caches, tables, offsets, lengths, scale=scale)[0][:, None]


def with_angles(dtype: str, tokens: int, count: int, size: int) -> list[Any]:
    angles = noise(dtype, tokens, size // 2).repeat(1, 2)
    return [noise(dtype, 1, tokens, count, size), angles.sin(), angles.cos()]


def rotary(q: Any, sin: Any, cos: Any) -> Any:
    return ops.fused_rotary_position_embedding(q, sin=sin, cos=cos, use_neox_rotary_style=False)[0]


def rotary_in_torch(q: Any, sin: Any, cos: Any) -> Any:
    first, second = q.chunk(2, -1)
    return q * cos[:, None] + torch.cat([-second, first], -1) * sin[:, None]


def fill(name: str, ours: Callable[..., Any], theirs: Callable[..., Any]) -> Kind:
    return Kind(name, [MANY[2:]], one, ours, theirs, summary=lambda x: x.double().std())


def count_in_torch(ids: Any, experts: int) -> Any:
    """torch.bincount reads its input's range back, which a graph cannot."""
    return ids.new_zeros(experts).index_add_(0, ids, torch.ones_like(ids))


def along(name: str, extents: Sequence[Sequence[int]], axis: int) -> Kind:
    ours, theirs = getattr(ops, name), getattr(torch, {"max": "amax"}.get(name, name))
    listed = axis if name in ("argmax", "softmax") else [axis]
    return Kind(
        f"{name}, axis {axis}", extents, one, lambda x: ours(x, listed), lambda x: theirs(x, axis)
    )


def permuted(extents: Sequence[Sequence[int]], *axes: int) -> Kind:
    return Kind(
        f"transpose {''.join(map(str, axes))}",
        extents,
        one,
        lambda x: ops.transpose(x, list(axes)),
        lambda x: x.permute(axes).clone(memory_format=torch.contiguous_format),
    )


def cast(sources: Sequence[str], target: str) -> Kind:
    dtype = getattr(torch, target)
    return Kind(
        f"cast to {target}",
        [MANY],
        integers,
        lambda x: ops.cast(x, dtype),
        lambda x: x.to(dtype),
        sources,
    )


def product(name: str, extents: Sequence[Sequence[int]], make: Callable[..., Any]) -> Kind:
    return Kind(f"matmul, {name}", extents, make, ops.matmul, torch.matmul, HALVES, 1 << 33)


ROWS, LOGITS, BOX = [TOKENS, WIDTHS], [TOKENS[:5], WORDS], [FEW, SOME, WIDTHS]
KINDS = [
    Kind("add of a row", ROWS, with_row, ops.add, torch.add),
    Kind(
        "multiply by a column",
        ROWS,
        lambda t, m, n: [noise(t, m, n), noise(t, m, 1)],
        ops.multiply,
        torch.mul,
    ),
    Kind("multiply of halves", ROWS, halves, ops.multiply, torch.mul),
    Kind("swiglu", ROWS, halves, ops.swiglu, lambda x, y: functional.silu(x) * y),
    Kind("gelu of last tokens", ROWS, last_tokens, ops.gelu, functional.gelu),
    Kind("scale", ROWS, one, lambda x: ops.scale(x, 0.5), lambda x: x * 0.5),
    Kind("contiguous", ROWS, last_tokens, ops.contiguous, torch.clone),
    cast(("uint8", "float32", "int64", "bfloat16"), "float16"),
    cast(("int32", "float16"), "bool"),
    cast(FLOATS, "float8_e5m2"),
    permuted([WIDTHS, WIDTHS], 1, 0),
    permuted([MANY[:2], FEW, FEW], 0, 2, 1),
    permuted([FEW, FEW, SOME, SOME], 0, 2, 3, 1),
    permuted([FEW, SOME, SOME, FEW], 0, 3, 1, 2),
    permuted([FEW, SOME, FEW, HEAD_SIZES], 0, 2, 1, 3),
    along("sum", ROWS, 1),
    along("sum", ROWS, 0),
    along("mean", BOX, 1),
    along("max", [MANY[:3], FEW], 1),
    along("argmax", LOGITS, 1),
    Kind(
        "argmax of last tokens",
        LOGITS,
        last_tokens,
        lambda x: ops.argmax(x, 1),
        lambda x: x.argmax(1),
    ),
    Kind("sum of a transposed view", ROWS, one, lambda x: ops.sum(x.T, [0]), lambda x: x.T.sum(0)),
    along("softmax", ROWS, 1),
    along("softmax", LOGITS, 1),
    along("softmax", [MANY[:3], FEW], 1),
    along("softmax", [MANY[:2], FEW], 0),
    along("softmax", [FEW, FEW, MANY[:3]], 1),
    along("softmax", BOX, 1),
    Kind("softmax of last tokens", LOGITS, last_tokens, ops.softmax, lambda x: x.softmax(-1)),
    *(
        Kind(
            "layer_norm",
            extents,
            with_row,
            lambda x, w: ops.layer_norm(x, w, w)[0],
            lambda x, w: functional.layer_norm(x, w.shape, w, w),
        )
        for extents in (ROWS, [FEW, MANY[:3]], [MANY[:3], FEW])
    ),
    Kind(
        "rms_norm",
        ROWS,
        with_row,
        lambda x, w: ops.rms_norm(x, None, None, w, None, 1e-6, 1)[0],
        lambda x, w: functional.rms_norm(x, w.shape, w, 1e-6),
    ),
    *(
        Kind(
            f"cumsum, axis {axis}",
            extents,
            integers,
            lambda x, axis=axis: ops.cumsum(x, axis),
            lambda x, axis=axis: x.cumsum(axis, dtype=x.dtype),
            ("int32", "int64"),
        )
        for extents, axis in (([MANY], 0), (ROWS, 1), (ROWS, 0))
    ),
    Kind(
        "embedding",
        [(*TOKENS, 1 << 18), (50, 100, 300, *WIDTHS[:5])],
        lambda t, n, width: [torch.randint(9000, (n,), device="cuda"), noise(t, 9000, width)],
        ops.embedding,
        functional.embedding,
    ),
    Kind(
        "segment_mean",
        [TOKENS[:5], (*SOME, 100000), (64, 300, 768)],
        segments,
        ops.segment_mean,
        lambda x, offsets: x.unflatten(0, (len(offsets) - 1, -1)).mean(1),
    ),
    Kind(
        "number_count",
        [MANY[:3], (8, 256, 100000)],
        ids_among,
        ops.number_count,
        count_in_torch,
        ["int64"],
        1 << 40,
    ),
    Kind(
        "moe_sort",
        [MANY[:3], (8, 256, 100000)],
        ids_among,
        lambda ids, experts: ops.moe_sort(ids, experts)[2],
        lambda ids, _: ids.argsort(stable=True),
        ("int32", "int64"),
        1 << 40,
    ),
    Kind(
        "linear",
        [TOKENS, WIDTHS, WIDTHS],
        lambda t, m, n, k: [noise(t, m, k), noise(t, n, k)],
        ops.linear,
        functional.linear,
        HALVES,
        1 << 35,
    ),
    product(
        "last tokens",
        [TOKENS[:5], WIDTHS, WIDTHS],
        lambda t, m, n, k: [*last_tokens(t, m, k), noise(t, n, k).T],
    ),
    product(
        "a shared batch",
        [TOKENS[:6], FEW, FEW, SOME[:3], SOME[:3]],
        lambda t, b, h, m, n, k: [noise(t, b, h, m, k), noise(t, h, k, n)],
    ),
    product(
        "scores of heads",
        [FEW, FEW, SOME, SOME, HEAD_SIZES],
        lambda t, b, h, m, n, k: [
            noise(t, b, m, h, k).transpose(1, 2),
            noise(t, b, n, h, k).permute(0, 2, 3, 1),
        ],
    ),
    Kind(
        "flash_attn",
        [FEW[:4], (128, 512, 2048), (128, 512, 2048), HEAD_SIZES],
        heads,
        lambda *qkv: ops.flash_attn(*qkv)[0],
        sdpa,
        HALVES,
        1 << 30,
        fixed=1,
    ),
    Kind(
        "flash_attn, causal",
        [FEW[:4], (128, 1024, 4096), HEAD_SIZES],
        lambda t, batch, length, size: heads(t, batch, length, length, size),
        lambda *qkv: ops.flash_attn(*qkv, causal=True)[0],
        lambda *qkv: sdpa(*qkv, causal=True),  # type: ignore[misc]
        HALVES,
        1 << 20,
        fixed=2,
    ),
    Kind(
        "flash_attn, one query",
        [TOKENS[:3], (1024, 4096, 32768), HEAD_SIZES],
        lambda t, batch, keys, size: heads(t, batch, 1, keys, size),
        lambda *qkv: ops.flash_attn(*qkv)[0],
        sdpa,
        HALVES,
        1 << 23,
        fixed=1,
    ),
    Kind(
        "paged_attention",
        [TOKENS[:4], (256, 1024, 4096, 32768), HEAD_SIZES],
        pages,
        paged,
        lambda q, k, v, *rest: sdpa(q, k[:, : rest[-1]], v[:, : rest[-1]]),
        HALVES,
        1 << 23,
        fixed=1,
    ),
    Kind("rotary", [TOKENS, FEW, HEAD_SIZES], with_angles, rotary, rotary_in_torch, fixed=1),
    fill("uniform", ops.uniform_inplace, lambda x: x.uniform_(-1, 1)),
    fill("gaussian", ops.gaussian_inplace, torch.Tensor.normal_),
]
