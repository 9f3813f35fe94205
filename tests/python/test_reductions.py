import numpy as np
import pytest

from phi_kernels import ops


def test_axes_are_a_number_a_list_or_left_out():
    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4) - 5
    assert ops.sum(x).shape == () and ops.sum(x) == x.sum()
    np.testing.assert_array_equal(ops.max(x, -1), x.max(-1))
    np.testing.assert_array_equal(ops.mean(x, (0, 2), keep_dim=True), x.mean((0, 2), keepdims=True))
    np.testing.assert_array_equal(ops.all(x, 1), x.all(1))
    np.testing.assert_array_equal(ops.argmin(x * x, 2), (x * x).argmin(2))
    with pytest.raises(ValueError, match=r"dims must lie in \[-3, 3\)"):
        ops.sum(x, 3)


def test_a_sum_in_parts_takes_its_scratch_from_pytorch(torch, device):
    x = torch.randn(30001, 24, device=device, dtype=torch.bfloat16)
    out = ops.sum(x, 0, torch.float32)
    torch.testing.assert_close(out, x.double().sum(0).float(), rtol=0, atol=1e-3)
