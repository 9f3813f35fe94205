import numpy as np
import pytest

from phi_kernels import ops


def test_in_place_ops_fill_and_return_their_input():
    x = np.zeros((3, 4), np.float32)
    assert ops.uniform_inplace(x, 1, 2, seed=5) is x
    assert np.array_equal(x, ops.uniform((3, 4), "float32", 1, 2, seed=5))
    assert ops.gaussian_inplace(x, seed=5) is x
    assert np.array_equal(x, ops.gaussian((3, 4), seed=5))


def test_in_place_ops_refuse_a_read_only_array():
    x = np.zeros(3)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        ops.gaussian_inplace(x)


def test_elementwise_ops_agree_with_numpy():
    x, row = ops.gaussian((5, 7), dtype=np.float64), np.arange(7.0)
    assert np.array_equal(ops.add(row, x), row + x)
    assert np.array_equal(ops.multiply(x, np.array(2.0)), 2 * x)
    assert np.array_equal(ops.scale(x, 0.5), x / 2)
    assert np.array_equal(ops.cast(x, np.float16), x.astype(np.float16))
    assert ops.full((), 2**62 + 1, "int64") == 2**62 + 1
    assert ops.full(2, True, "bool").tolist() == [True, True]


@pytest.mark.parametrize("approximate", ["none", "tanh"])
def test_gelu_and_cast_agree_with_torch(torch, device, approximate):
    x = 3 * torch.randn(999, device=device)
    expected = torch.nn.functional.gelu(x, approximate=approximate)
    torch.testing.assert_close(ops.gelu(x, approximate == "tanh"), expected)
    for dtype in (torch.bfloat16, torch.float8_e4m3fn, torch.int8, torch.bool):
        assert torch.equal(ops.cast(x, dtype).float(), x.to(dtype).float())
