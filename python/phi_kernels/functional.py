"""The calls that an engine makes most, with PyTorch's habits. Each returns just its result.

They take whatever `phi_kernels.ops` takes, trace as it does, and record nothing for autograd.
"""

from typing import Any, TypeAlias

from . import ops

__all__ = [
    "add_rms_norm",
    "attention",
    "embedding",
    "layer_norm",
    "linear",
    "paged_attention",
    "penalize_",
    "rms_norm",
    "rope_cache_append_",
    "sample",
    "softmax",
    "swiglu",
    "top_logprobs",
    "varlen_attention",
]

Tensor: TypeAlias = Any  # a PyTorch tensor, or another array that supports DLPack


def embedding(ids: Tensor, weight: Tensor) -> Tensor:
    """The rows of `weight` at `ids`."""
    return ops.embedding(ids, weight)


def rms_norm(x: Tensor, weight: Tensor, eps: float = 1e-6) -> Tensor:
    """x / sqrt(mean(x^2) + eps) * weight, along the last axis."""
    return ops.rms_norm(x, None, None, weight, None, eps, -1, inv_var=False)[0]


def add_rms_norm(
    x: Tensor, residual: Tensor, weight: Tensor, eps: float = 1e-6
) -> tuple[Tensor, Tensor]:
    """The RMS norm of x + residual, and that sum."""
    normed, total, _ = ops.rms_norm(x, None, residual, weight, None, eps, -1, inv_var=False)
    return normed, total


def layer_norm(
    x: Tensor, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """(x - mean) / sqrt(variance + eps) * weight + bias, along the last axis."""
    return ops.layer_norm(x, weight, bias, eps, -1, mean=False, variance=False)[0]


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    activation: str = "",
    residual: Tensor | None = None,
    dtype: object = None,
) -> Tensor:
    """activation(x @ weight.T + bias) + residual. A row gets the same bits in any batch.

    `ops.linear` lists the activations. With "swiglu", weight is the gate's rows and then the up's.
    """
    return ops.linear(x, weight, bias, residual, activation, dtype=dtype)


def swiglu(gate: Tensor, up: Tensor | None = None) -> Tensor:
    """silu(gate) * up. Without `up`, they are the two halves of gate's last axis."""
    return ops.swiglu(gate, up)


def softmax(x: Tensor, dim: int = -1) -> Tensor:
    """exp(x) / sum(exp(x)), along `dim`."""
    return ops.softmax(x, dim)


def _scaled(q: Tensor, scale: float | None) -> float:
    return float(q.shape[-1] ** -0.5) if scale is None else scale


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    *,
    causal: bool = False,
    scale: float | None = None,
    window: int = 0,
    soft_cap: float = 0.0,
) -> Tensor:
    """As scaled_dot_product_attention, on [batch, heads, tokens, head size].

    Key and value may have fewer heads. `causal` puts the last query at the last key, as a decoder
    with a cache needs, whereas PyTorch's is_causal puts the first at the first.
    """
    if scale == 0:
        raise ValueError("attention: scale must not be 0")
    out = ops.flash_attn(
        query.swapaxes(1, 2),
        key.swapaxes(1, 2),
        value.swapaxes(1, 2),
        attn_mask=attn_mask,
        causal=causal,
        scale=scale or 0.0,
        window=window,
        soft_cap=soft_cap,
        softmax_lse=False,
    )[0]
    return out.swapaxes(1, 2)


def varlen_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    *,
    causal: bool = False,
    scale: float | None = None,
    window: int = 0,
    soft_cap: float = 0.0,
) -> Tensor:
    """Attention on sequences laid end to end, as [tokens, heads, head size].

    The offsets say where each sequence starts, and where the last one ends.
    """
    return ops.flash_attn_unpadded(
        query,
        key,
        value,
        cu_seqlens_q,
        cu_seqlens_k,
        max_seqlen_q=max_seqlen_q,
        max_seqlen_k=max_seqlen_k,
        scale=_scaled(query, scale),
        causal=causal,
        window=window,
        soft_cap=soft_cap,
        softmax_lse=False,
    )[0]


def rope_cache_append_(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    positions: Tensor,
    cos_sin: Tensor | None,
    slots: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    *,
    q_weight: Tensor | None = None,
    k_weight: Tensor | None = None,
    k_scale: Tensor | None = None,
    v_scale: Tensor | None = None,
    eps: float = 1e-6,
    interleaved: bool = False,
) -> Tensor:
    """Rotates `query` in place, and returns it. The rotated key and the value are cached."""
    options = q_weight, k_weight, k_scale, v_scale, eps, interleaved
    return ops.rope_cache_append(
        query, key, value, positions, cos_sin, slots, k_cache, v_cache, *options
    )[0]


def paged_attention(
    query: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    block_tables: Tensor,
    cu_seqlens_q: Tensor,
    seq_lens: Tensor,
    *,
    causal: bool = True,
    scale: float | None = None,
    window: int = 0,
    soft_cap: float = 0.0,
    sinks: Tensor | None = None,
    k_scale: Tensor | None = None,
    v_scale: Tensor | None = None,
) -> Tensor:
    """Attention of [tokens, heads, head size] over caches of [pages, page size, heads, head size].

    The caches already hold these tokens. A query gets the same bits in any batch.
    """
    inputs = query, k_cache, v_cache, block_tables, cu_seqlens_q, seq_lens, sinks, k_scale, v_scale
    return ops.paged_attention(*inputs, _scaled(query, scale), causal, window, soft_cap, lse=False)[
        0
    ]


def penalize_(
    logits: Tensor,
    tokens: Tensor,
    lengths: Tensor | int | None = None,
    prompt_lens: Tensor | int | None = None,
    *,
    repetition: Tensor | float | None = None,
    presence: Tensor | float | None = None,
    frequency: Tensor | float | None = None,
) -> Tensor:
    """Lowers, in place, the logits of each row's `tokens`. Without `lengths`, all of them count."""
    counted = tokens.shape[1] if lengths is None else lengths
    return ops.penalize_logits(
        logits, tokens, counted, prompt_lens, repetition, presence, frequency
    )


def sample(
    logits: Tensor,
    temperature: Tensor | float | None = None,
    top_k: Tensor | int | None = None,
    top_p: Tensor | float | None = None,
    min_p: Tensor | float | None = None,
    *,
    seeds: Tensor | int | None = None,
    offsets: Tensor | int | None = None,
    allowed: Tensor | None = None,
) -> Tensor:
    """A token from each row of [batch, vocabulary]. A setting is a number, or one for each row.

    A temperature of 0 is greedy. `offsets` says which of its seed's draws a row takes.
    """
    settings = temperature, top_k, top_p, min_p, seeds, offsets, allowed
    return ops.sample_logits(logits, *settings, logprobs=False)[0]


def top_logprobs(logits: Tensor, n: int) -> tuple[Tensor, Tensor]:
    """As logits.log_softmax(-1).topk(n): the values in float32, and their ids."""
    values, ids = ops.top_logprobs(logits, n)
    return values, ids
