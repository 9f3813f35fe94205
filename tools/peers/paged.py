"""paged_attention on shuffled pages of 16. FlashInfer's planning on the host is not timed."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from phi_kernels import ops

from .sampling import flashinfer
from .timing import Inputs, Table, noise

PAGE = 16


@dataclass(frozen=True)
class Setting:
    lengths: tuple[int, ...]
    queries: int = 1  # of each sequence
    heads: int = 32
    key_heads: int = 8
    size: int = 128
    cache_dtype: str = "bfloat16"


@functools.cache
def workspace(owner: str) -> Any:
    """Each owner has its own, since XQA keeps counters there."""
    return torch.zeros(256 << 20, dtype=torch.uint8, device="cuda")


class Batch:
    """A setting's lengths and tables, which all copies of its tensors share."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.lengths = torch.tensor(setting.lengths, dtype=torch.int32, device="cuda")
        counts = -(-self.lengths // PAGE)
        self.pages = torch.randperm(int(counts.sum()), dtype=torch.int32, device="cuda")
        self.page_offsets = torch.cat([counts[:1] * 0, counts.cumsum(0)]).int()
        self.last_lengths = (self.lengths - 1) % PAGE + 1
        self.tables = torch.nn.utils.rnn.pad_sequence(self.pages.split(counts.tolist()), True)
        self.offsets = setting.queries * torch.arange(len(counts) + 1, device="cuda").int()
        self._plans: dict[str, Any] = {}

    def new_cache(self) -> Any:
        s = self.setting
        return noise("bfloat16", len(self.pages), PAGE, s.key_heads, s.size).to(
            getattr(torch, s.cache_dtype)
        )

    def planned(self, backend: str) -> Any:
        if backend not in self._plans:
            s = self.setting
            where = (
                self.page_offsets,
                self.pages,
                self.last_lengths,
                s.heads,
                s.key_heads,
                s.size,
                PAGE,
            )
            dtypes = {"q_data_type": torch.bfloat16, "kv_data_type": getattr(torch, s.cache_dtype)}
            if s.queries == 1 and backend == "fa2":
                plan = flashinfer.BatchDecodeWithPagedKVCacheWrapper(
                    workspace(backend), use_tensor_cores=True, backend=backend
                )
                # Left to itself, it does not split one long sequence among many short ones.
                split = 2048 // PAGE if len(set(s.lengths)) > 1 else None
                plan.plan(*where, fixed_split_size=split, **dtypes)
            else:
                plan = flashinfer.BatchPrefillWithPagedKVCacheWrapper(
                    workspace(backend), backend=backend
                )
                plan.plan(self.offsets, *where, causal=s.queries > 1, **dtypes)
            self._plans[backend] = plan
        return self._plans[backend]


batch_of = functools.cache(Batch)


def ours(q: Any, k: Any, v: Any, batch: Batch, *_: Any) -> Any:
    return ops.paged_attention(
        q, k, v, batch.tables, batch.offsets, batch.lengths, scale=q.shape[2] ** -0.5
    )[0]


def planned(backend: str) -> Callable[..., Any]:
    def attend(q: Any, k: Any, v: Any, batch: Batch, *_: Any) -> Any:
        if backend == "fa3" and k.dtype != q.dtype:
            raise NotImplementedError
        return batch.planned(backend).run(q, (k, v), enable_pdl=True)

    return attend


def xqa(q: Any, k: Any, v: Any, batch: Batch, *_: Any) -> Any:
    if k.dtype != q.dtype:
        raise NotImplementedError  # its e4m3 kernel gives up accuracy
    return flashinfer.decode.xqa_batch_decode_with_kv_cache(
        q,
        (k, v),
        workspace("xqa"),
        batch.tables,
        batch.lengths,
        max(batch.setting.lengths),
        q.shape[2] ** -0.5,
    )


def cudnn(q: Any, _k: Any, _v: Any, batch: Batch, unpaged: list[Any]) -> Any:
    if not unpaged:
        raise NotImplementedError
    by_head = q.unflatten(0, (len(batch.lengths), -1)).transpose(1, 2)
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        out = torch.nn.functional.scaled_dot_product_attention(
            by_head, *unpaged, is_causal=batch.setting.queries > 1, enable_gqa=True
        )
    return out.transpose(1, 2)


def make_inputs(s: Setting) -> Inputs:
    batch = batch_of(s)
    k, v = batch.new_cache(), batch.new_cache()
    suits_cudnn = len(set(s.lengths)) == 1 and s.queries in (1, s.lengths[0]) and k.itemsize == 2
    unpaged = [
        c[batch.tables].flatten(1, 2).transpose(1, 2).contiguous() for c in (k, v) if suits_cudnn
    ]
    return noise("bfloat16", len(s.lengths) * s.queries, s.heads, s.size), k, v, batch, unpaged


def check(inputs: Inputs, out: Any) -> None:
    """The last query, in float64."""
    q, k, v, batch, _ = inputs
    k, v = (
        c.view(torch.uint8)[batch.tables[-1]].view(c.dtype).flatten(0, 1).double() for c in (k, v)
    )
    grouped = q[-1].double().unflatten(0, (k.shape[1], -1))
    weights = (torch.einsum("grh,lgh->grl", grouped, k) * q.shape[2] ** -0.5).softmax(-1)
    expected = torch.einsum("grl,lgh->grh", weights, v).flatten(0, 1)
    error = (out.flatten(0, -3)[-1] - expected).norm() / expected.norm()
    if not error < 0.01:
        raise RuntimeError(f"a result is wrong by {error:.2g} of its size")


DECODES = {
    f"{count} x {keys}": Setting((keys,) * count)
    for count, keys in [
        (1, 1024),
        (1, 8192),
        (1, 65536),
        (8, 4096),
        (32, 1024),
        (64, 4096),
        (256, 2048),
    ]
} | {
    "63 x 512 and 1 x 32768": Setting((512,) * 63 + (32768,)),
    "size 64, 1 x 1024": Setting((1024,), size=64),
    "size 64, 32 x 2048": Setting((2048,) * 32, size=64),
    "e4m3 cache, 64 x 4096": Setting((4096,) * 64, cache_dtype="float8_e4m3fn"),
}
PREFILLS = {
    "1 x 2048": Setting((2048,), 2048),
    "1 x 8192": Setting((8192,), 8192),
    "8 x 1024": Setting((1024,) * 8, 1024),
    "512 queries on 8192 keys": Setting((8192,), 512),
    "size 256, 16 heads on 8, 1 x 4096": Setting((4096,), 4096, heads=16, size=256),
}


def table(
    kind: str, settings: dict[str, Setting], in_flashinfer: dict[str, Callable[..., Any]]
) -> Table:
    return Table(
        f"paged_{kind}",
        f"paged_attention, {kind}: bfloat16, 32 heads on 8, of size 128",
        "batch x keys",
        [(label,) for label in settings],
        lambda label: make_inputs(settings[label]),
        {"libphi": ours, **(in_flashinfer if flashinfer else {}), "cuDNN, not paged": cudnn},
        check,
        rest_seconds=0.2 if kind == "prefill" else 0,
    )


FA3 = {"FlashInfer FA3": planned("fa3")}
TABLES = [
    table("decode", DECODES, {"FlashInfer FA2": planned("fa2"), **FA3, "FlashInfer XQA": xqa}),
    table("prefill", PREFILLS, FA3),
]
