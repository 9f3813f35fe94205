import numpy as np
import pytest

from phi_kernels import ops


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize("mask", ["none", "causal", "key", "full"])
@pytest.mark.parametrize("size", [32, 64, 128])
def test_the_error_is_at_most_twice_pytorchs(torch, device, dtype, mask, size):
    torch.manual_seed(size)
    options = {"device": device, "dtype": getattr(torch, dtype)}
    q, k, v = torch.randn(2, 264, 3, 4, size, **options).unbind(2)
    shape = {"key": (2, 1, 1, 264), "full": (2, 4, 264, 264)}.get(mask)
    bias = shape and torch.randn(shape, **options)

    def theirs(convert):
        return torch.nn.functional.scaled_dot_product_attention(
            *(convert(x).transpose(1, 2) for x in (q, k, v)),
            attn_mask=shape and convert(bias),
            is_causal=mask == "causal",
        ).transpose(1, 2)

    exact = theirs(lambda x: x.double())
    out, softmax, _, seed = ops.flash_attn(q, k, v, attn_mask=bias, causal=mask == "causal")
    assert softmax is None and seed is None
    assert (out - exact).norm() <= 2 * (theirs(lambda x: x) - exact).norm()


def test_ragged_sequences_attend_to_themselves():
    q = np.zeros((5, 1, 2), np.float32)
    v = np.arange(10, dtype=np.float32).reshape(q.shape)
    offsets = np.int32([0, 2, 5])
    out, _, lse, _ = ops.flash_attn_unpadded(
        q, q, v, offsets, offsets, max_seqlen_q=3, max_seqlen_k=3, scale=1.0
    )
    assert out[:, 0].tolist() == [[1, 2]] * 2 + [[6, 7]] * 3
    assert lse[:, 0, :3] == pytest.approx(np.log([[2, 2, 1], [3, 3, 3]]))


def test_products_match_pytorch(torch, device):
    x, w, bias = (torch.randn(shape, device=device) for shape in ((2, 5, 16), (16, 8), (8,)))
    turned = ops.transpose(w, [1, 0])
    torch.testing.assert_close(ops.matmul(x, turned, transpose_y=True), x @ w)
    expected = torch.nn.functional.gelu(x @ w + bias)
    torch.testing.assert_close(ops.fc(x, w, bias, 2, "gelu"), expected)
