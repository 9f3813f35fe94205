"""A decoder's rotation, activation and paged attention."""

import itertools
import math

from draws import FLOATS, WORKING, assert_equal, assert_rounds_from, for_any_call, torch

from phi_kernels import ops


def quarter_turn(x, pairs_neighbours):
    """Each pair (a, b) becomes (-b, a)."""
    if pairs_neighbours:
        return torch.stack((-x[..., 1::2], x[..., ::2]), -1).flatten(-2)
    first, second = x.chunk(2, -1)
    return torch.cat((-second, first), -1)


@for_any_call
def test_swiglu_takes_two_tensors_or_the_halves_of_one(draw):
    shape, dtype = draw.shape(1, 3, 1 << 14), draw.one_of(*FLOATS)
    x, y = draw.floats(shape, dtype, 4), draw.floats(shape, dtype)
    gaps = len(shape) - 1
    out = ops.swiglu(draw.place(x, gaps), draw.place(y, gaps))
    exact = torch.nn.functional.silu(x.double()) * y.double()
    assert_rounds_from(out, exact, (8 + 2 * x.double().abs()) * WORKING * exact.abs())
    assert_equal(ops.swiglu(draw.place(torch.cat((x, y), -1), gaps)), out)


@for_any_call
def test_fused_rope_turns_q_k_and_v_by_its_tables(draw):
    dtype, batch, length = draw.one_of(*FLOATS), draw.integer(1, 3), draw.extent(20)
    size, pairs_neighbours, time_major = 2 * draw.extent(150), draw.flag(), draw.flag()
    qkv = [draw.floats((batch, length, draw.integer(1, 4), size), dtype) for _ in "qkv"]
    sin, cos = (draw.floats((length, size), dtype, 1) for _ in range(2))
    ids = draw.integers((batch, length), 0, length) if draw.flag() else None
    rows = torch.arange(length) if ids is None else ids

    def swapped(x):
        return x.transpose(0, 1) if time_major else x

    outputs = ops.fused_rotary_position_embedding(
        *(draw.place(swapped(x), 3) for x in qkv),
        draw.place(sin),
        draw.place(cos),
        None if ids is None else draw.place(ids),
        pairs_neighbours,
        time_major,
    )
    for x, out in zip(qkv, outputs, strict=True):
        own = x.double() * cos[rows].unsqueeze(-2)
        other = quarter_turn(x.double(), pairs_neighbours) * sin[rows].unsqueeze(-2)
        assert_rounds_from(swapped(out), own + other, 2 * WORKING * (own.abs() + other.abs()))


@for_any_call
def test_append_normalises_turns_and_fills_just_its_slots(draw):
    dtype, tokens, pairs = draw.one_of(*FLOATS), draw.extent(20), draw.extent(128)
    key_heads, group, size = draw.integer(1, 3), draw.integer(1, 3), 2 * pairs
    page_size, turned_pairs, interleaved = 2 ** draw.integer(0, 5), draw.extent(pairs), draw.flag()
    q = draw.floats((tokens, key_heads * group, size), dtype)
    k, v = (draw.floats((tokens, key_heads, size), dtype) for _ in "kv")
    q_weight, k_weight = (draw.floats((size,), dtype, 1) if draw.flag() else None for _ in "qk")
    positions, angles = (
        draw.integers((tokens,), 0, 9),
        draw.floats((9, turned_pairs), torch.float32, 3),
    )
    cos_sin = torch.cat((angles.cos(), angles.sin()), -1)
    old = draw.floats((tokens // page_size + 1, page_size, key_heads, size), dtype, 1)
    slots = torch.randperm(len(old) * page_size, generator=draw.random)[:tokens]
    is_real = draw.integers((tokens,), 0, 5) > 0

    q_out, k_cache, v_cache = draw.place(q, 2), draw.place(old, 3), draw.place(old, 3)
    ops.rope_cache_append(
        q_out,
        draw.place(k, 2),
        draw.place(v, 2),
        draw.place(positions.to(draw.one_of(torch.int32, torch.int64))),
        draw.place(cos_sin),
        draw.place(slots.where(is_real, -1).to(draw.one_of(torch.int32, torch.int64))),
        k_cache,
        v_cache,
        *(None if weight is None else draw.place(weight) for weight in (q_weight, k_weight)),
        interleaved=interleaved,
    )

    def exact_and_slack(x, weight):
        x = x.double()
        if weight is not None:
            x = x * weight * (x.square().mean(-1, keepdim=True) + 1e-6).rsqrt()
        cos, sin = (
            half.repeat_interleave(2, -1) if interleaved else half.repeat(1, 1, 2)
            for half in cos_sin[positions, None].chunk(2, -1)
        )
        front, rest = x[..., : 2 * turned_pairs], x[..., 2 * turned_pairs :]
        own, other = front * cos, quarter_turn(front, interleaved) * sin
        sizes = torch.cat((own.abs() + other.abs(), rest.abs()), -1)
        return torch.cat((own + other, rest), -1)[is_real], 10 * WORKING * sizes[is_real]

    q_out, written = q_out.cpu(), slots[is_real]
    keys, values, old = (cache.cpu().flatten(0, 1) for cache in (k_cache, v_cache, old))
    assert_rounds_from(q_out[is_real], *exact_and_slack(q, q_weight))
    assert not q_out[~is_real].any()
    assert_rounds_from(keys[written], *exact_and_slack(k, k_weight))
    assert_equal(keys, old.index_copy(0, written, keys[written]))
    assert_equal(values, old.index_copy(0, written, v[is_real]))


@for_any_call
def test_paged_attention_is_right_and_the_same_in_any_batch(draw):
    dtype, size = draw.one_of(*FLOATS), draw.one_of(64, 96, 128, 256, draw.extent(256))
    key_heads, group = draw.integer(1, 2), draw.integer(1, 5)
    heads, scale = key_heads * group, size**-0.5
    lengths = [draw.extent(600) for _ in range(draw.integer(1, 3))]
    counts = [draw.one_of(1, draw.extent(min(length, 40))) for length in lengths]
    queries = [draw.floats((n, heads, size), dtype, 2) for n in counts]
    keys, values = ([draw.floats((n, key_heads, size), dtype, 1) for n in lengths] for _ in "kv")
    sinks = draw.floats((heads,), torch.float32, 3) if draw.flag() else None
    causal, window, cap = draw.flag(), draw.one_of(0, draw.extent(600)), draw.one_of(0.0, 3.0)

    def attend(queries, keys, values):
        """On shuffled pages of any size, with NaN in every unused slot."""
        page_size = 2 ** draw.integer(0, 8)
        width = math.ceil(max(map(len, keys)) / page_size)
        tables = torch.randperm(len(keys) * width, generator=draw.random).view(-1, width)
        caches = torch.full((2, tables.numel(), page_size, key_heads, size), math.nan, dtype=dtype)
        for table, k, v in zip(tables, keys, values, strict=True):
            places = torch.arange(len(k))
            caches[:, table[places // page_size], places % page_size] = torch.stack((k, v))
        lists = [0, *itertools.accumulate(map(len, queries))], [len(k) for k in keys]
        return ops.paged_attention(
            draw.place(torch.cat(queries), 2),
            *(draw.place(cache, 3) if draw.flag() else cache.to(draw.device) for cache in caches),
            draw.place(tables.int(), 1),
            *(draw.place(torch.tensor(items, dtype=torch.int32)) for items in lists),
            None if sinks is None else draw.place(sinks),
            scale=scale,
            causal=causal,
            window=window,
            soft_cap=cap,
        )

    out, lse = attend(queries, keys, values)
    parts = zip(queries, keys, values, out.split(counts), lse.split(counts), strict=True)
    for q, k, v, own_out, own_lse in parts:
        exact_k, exact_v = (x.double().repeat_interleave(group, 1) for x in (k, v))
        scores = scale * torch.einsum("qhd,khd->qhk", q.double(), exact_k)
        scores = cap * (scores / cap).tanh() if cap else scores
        back = torch.arange(len(k) - len(q), len(k))[:, None, None] - torch.arange(len(k))
        is_hidden = ((back < 0) & causal) | (back >= (window or len(k)))
        scores = scores.masked_fill(is_hidden, -math.inf)
        total = scores.logsumexp(-1)
        total = total if sinks is None else total.logaddexp(sinks.double())
        weights = (scores - total[..., None]).exp()
        # The GPU rounds the weights to the dtype. A score's own error grows with its size.
        error = 192 * WORKING
        sizes = torch.einsum("qhk,khd->qhd", weights, exact_v.abs())
        slack = (torch.finfo(dtype).eps / 2 + error) * sizes + 1e-9
        assert_rounds_from(own_out, torch.einsum("qhk,khd->qhd", weights, exact_v), slack)
        assert_rounds_from(own_lse, total, error)

    alone_out, alone_lse = attend([queries[-1][-1:]], keys[-1:], values[-1:])
    assert_equal(alone_out, out[-1:])
    assert_equal(alone_lse, lse[-1:])
