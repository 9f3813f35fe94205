"""phi_kernels.functional, beside PyTorch's own functions."""

import pytest
from conftest import need_module

from phi_kernels import functional as phi

torch = need_module("torch")
theirs = torch.nn.functional


def close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


@pytest.fixture
def noise(device):
    torch.manual_seed(1)
    return lambda *shape: torch.randn(shape, device=device)


def test_norms(noise):
    x, residual, weight, bias = noise(2, 3, 40), noise(2, 3, 40), noise(40), noise(40)
    close(phi.rms_norm(x, weight, 0.1), theirs.rms_norm(x, [40], weight, 0.1))
    total = x + residual
    close(phi.add_rms_norm(x, residual, weight), (theirs.rms_norm(total, [40], weight), total))
    close(phi.layer_norm(x, weight, bias), theirs.layer_norm(x, [40], weight, bias))
    close(phi.layer_norm(x), theirs.layer_norm(x, [40]))


def test_layers(noise):
    x, weight, bias = noise(2, 3, 40), noise(16, 40), noise(16)
    product = theirs.linear(x, weight, bias)
    close(phi.linear(x, weight, bias), product)
    gated = theirs.silu(product[..., :8]) * product[..., 8:]
    close(phi.swiglu(product), gated)
    close(phi.linear(x, weight, bias, activation="swiglu", residual=gated), 2 * gated)
    assert phi.linear(x.half(), weight.half(), dtype=torch.float32).dtype == torch.float32
    close(phi.softmax(x, 1), x.softmax(1))
    ids = x.argmax(1) * 5
    close(phi.embedding(ids, weight), weight[ids])


def sdpa(q, k, v, *mask, **options):
    return theirs.scaled_dot_product_attention(q, k, v, *mask, enable_gqa=True, **options)


def test_attention_has_pytorchs_layout(noise):
    q, k, v, mask = noise(2, 4, 9, 16), noise(2, 2, 9, 16), noise(2, 2, 9, 16), noise(9, 9) > -1
    close(phi.attention(q, k, v, mask, scale=0.1), sdpa(q, k, v, mask, scale=0.1))
    causal = sdpa(q, k, v, is_causal=True)
    close(phi.attention(q, k, v, causal=True), causal)
    close(phi.attention(q[:, :, -2:], k, v, causal=True), causal[:, :, -2:])


@pytest.mark.parametrize("integers", ["int32", "int64"])
def test_a_prefill_through_the_cache_is_causal_attention(noise, device, integers):
    def ints(values):
        return torch.tensor(values, dtype=getattr(torch, integers), device=device)

    q, k, v = noise(7, 4, 16), noise(7, 2, 16), noise(7, 2, 16)
    parts = zip(*(x.transpose(0, 1).split([2, 5], 1) for x in (q, k, v)), strict=True)
    expected = torch.cat([sdpa(*part, is_causal=True) for part in parts], 1).transpose(0, 1)
    offsets = ints([0, 2, 7])
    for of_keys in (offsets, offsets.int().clone()):
        close(phi.varlen_attention(q, k, v, offsets, of_keys, 5, 5, causal=True), expected)

    caches = noise(3, 4, 2, 16), noise(3, 4, 2, 16)
    slots, tables = ints([4, 5, 8, 9, 10, 11, 0]), ints([[1, 0, -1], [2, 0, -1]])[:, :2]
    assert phi.rope_cache_append_(q, k, v, slots, None, slots, *caches) is q
    close(phi.paged_attention(q, *caches, tables, offsets, ints([2, 5])), expected)


def test_sampling(noise, device):
    logits = noise(3, 500)
    close(phi.top_logprobs(logits, 4), tuple(logits.log_softmax(-1).topk(4)))
    best = logits.argmax(1)
    close(phi.sample(logits, 0), best)
    close(phi.sample(logits, 0.7, top_k=1), best)
    second = logits.topk(2).indices[:, 1]
    close(phi.sample(phi.penalize_(logits, best[:, None], presence=100), 0), second)


def test_a_layer_compiles_as_one_graph(noise):
    def layer(x, norm, weight):
        heads = phi.linear(phi.rms_norm(x, norm), weight).unflatten(-1, (2, 8)).transpose(1, 2)
        return phi.sample(phi.attention(heads, heads, heads, causal=True)[:, 0, -1], 0.8, seeds=3)

    inputs = noise(5, 3, 16), noise(16), noise(16, 16)
    close(torch.compile(layer, fullgraph=True, backend="aot_eager")(*inputs), layer(*inputs))
