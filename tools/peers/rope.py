"""The small ops of a decoder's layer: the rotation with the cache's write, and SwiGLU."""

import functools
from dataclasses import replace
from typing import Any

import torch

from phi_kernels import ops

from .paged import PAGE, Batch, Setting, batch_of
from .sampling import flashinfer
from .timing import Inputs, Table, noise

TOKENS = [(1,), (64,), (8192,)]
POSITIONS = 8192


@functools.cache
def cos_sin(size: int) -> Any:
    frequencies = 500000 ** -(torch.arange(0, size, 2, device="cuda") / size)
    angles = torch.arange(POSITIONS, device="cuda")[:, None] * frequencies
    return torch.cat([angles.cos(), angles.sin()], 1)


class Places:
    """Where a batch's new tokens go, in each library's terms."""

    def __init__(self, batch: Batch) -> None:
        self.batch, s = batch, batch.setting
        self.sequences = (
            torch.arange(len(s.lengths), device="cuda").repeat_interleave(s.queries).int()
        )
        steps = torch.arange(-s.queries, 0, device="cuda").repeat(len(s.lengths))
        self.positions = (batch.lengths[self.sequences] + steps).int()
        self.slots = (
            batch.tables[self.sequences, self.positions // PAGE] * PAGE + self.positions % PAGE
        )

    def split(self, qkv: Any) -> Any:
        s = self.batch.setting
        return qkv.unflatten(1, (-1, s.size)).split([s.heads, s.key_heads, s.key_heads], 1)


def ours(qkv: Any, k_cache: Any, v_cache: Any, places: Places) -> Any:
    q, k, v = places.split(qkv)
    where = (places.positions, cos_sin(q.shape[2]), places.slots, k_cache, v_cache)
    return ops.rope_cache_append(q, k, v, *where, q_out=q)[0]


def in_flashinfer(qkv: Any, k_cache: Any, v_cache: Any, places: Places) -> Any:
    (q, k, v), batch = places.split(qkv), places.batch
    flashinfer.apply_rope_with_cos_sin_cache_inplace(
        places.positions, q.flatten(1), k.flatten(1), q.shape[2], cos_sin(q.shape[2])
    )
    where = (batch.pages, batch.page_offsets, batch.last_lengths)
    flashinfer.append_paged_kv_cache(
        k, v, places.sequences, places.positions, (k_cache, v_cache), *where
    )
    return q


def turned(x: Any, rows: Any) -> Any:
    (first, second), (cos, sin) = x.chunk(2, -1), rows[:, None].chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1).to(x.dtype)


def append(q: Any, k: Any, v: Any, table: Any, positions: Any, slots: Any, *caches: Any) -> Any:
    caches[0][slots], caches[1][slots] = turned(k, table[positions]), v
    return turned(q, table[positions])


COMPILED_APPEND = torch.compile(append, dynamic=False)


def compiled(qkv: Any, k_cache: Any, v_cache: Any, places: Places) -> Any:
    q, k, v = places.split(qkv)
    caches = (k_cache.flatten(0, 1), v_cache.flatten(0, 1))
    return COMPILED_APPEND(q, k, v, cos_sin(q.shape[2]), places.positions, places.slots, *caches)


def make_inputs(tokens: int) -> Inputs:
    """Up to 64 tokens are decodes, and more are one prompt."""
    batch = batch_of(Setting((PAGE,) * tokens) if tokens <= 64 else Setting((tokens,), tokens))
    # All heads are alike, so q and k can be restored from v after a call that works in place.
    return (
        noise("bfloat16", tokens, 128).repeat(1, 48),
        batch.new_cache(),
        batch.new_cache(),
        Places(batch),
    )


def check(inputs: Inputs, q: Any) -> None:
    qkv, k_cache, v_cache, places = inputs
    k, v = (cache.flatten(0, 1)[places.slots] for cache in (k_cache, v_cache))
    expected = turned(qkv[:, None, -128:], cos_sin(128)[places.positions])
    for result, right in (q, expected), (k, expected), (v, qkv[:, None, -128:]):
        torch.testing.assert_close(result, right.expand_as(result))


def restore(inputs: Inputs) -> None:
    inputs[0].copy_(inputs[0][:, -128:].repeat(1, 48))


def swiglu(x: Any) -> Any:
    gate, up = x.chunk(2, -1)
    return torch.nn.functional.silu(gate) * up


SWIGLU = Table.beside_torch(
    "swiglu",
    "swiglu: bfloat16, 14336 outputs",
    ("tokens", TOKENS),
    lambda tokens: (noise("bfloat16", tokens, 2 * 14336),),
    ops.swiglu,
    swiglu,
)
TABLES = [
    Table(
        "rope_cache_append",
        "rope_cache_append: bfloat16, 32 heads on 8, of size 128",
        "tokens",
        TOKENS,
        make_inputs,
        {
            "libphi": ours,
            "FlashInfer": in_flashinfer if flashinfer else None,
            "torch.compile": compiled,
        },
        check,
        restore=restore,
    ),
    replace(
        SWIGLU,
        contenders={
            **SWIGLU.contenders,
            "FlashInfer": flashinfer.silu_and_mul if flashinfer else None,
        },
    ),
]
