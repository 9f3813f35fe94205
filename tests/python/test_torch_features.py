"""What PyTorch does beyond its tensors' memory: tracing, autograd and lazy views."""

import subprocess
import sys

import numpy as np
import pytest

from phi_kernels import ops


def double(x):
    return ops.scale(x, 2)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_jit_trace_sees_the_op(torch, device):
    if not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch no longer has torch.jit.trace")
    traced = torch.jit.trace(double, torch.zeros(3, device=device))
    assert traced(torch.ones(3, device=device)).tolist() == [2, 2, 2]


def test_a_mode_that_only_watches_is_allowed(torch):
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False):
        assert double(torch.ones(2)).tolist() == [2, 2]


@pytest.mark.usefixtures("torch")
def test_a_first_call_under_fake_tensors_spoils_no_later_one():
    code = """
import pytest, torch
from phi_kernels import ops
real = torch.ones(2)
with torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True):
    fake = torch.ones(2)
    for x in (real, fake):
        assert type(ops.scale(x, 2)) is type(fake)
pytest.raises(TypeError, ops.add, real, fake).match("y must be a real tensor")
assert ops.scale(real, 2).tolist() == [2, 2]
"""
    subprocess.run([sys.executable, "-B", "-c", code], check=True)


@pytest.mark.parametrize("write", [lambda y: ops.scale(y, 2, out=y), ops.gaussian_inplace])
def test_autograd_notices_that_a_saved_tensor_was_written(torch, device, write):
    y = torch.ones(3, device=device, requires_grad=True).exp()
    write(y)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_only_a_tensor_that_is_written_gets_a_new_version(torch):
    x, out = torch.ones(3), torch.ones(3)
    ops.scale(x.numpy(), 2, out=out)
    ops.scale(x, 2, out=out)
    with pytest.raises(ValueError, match="shape"):
        ops.scale(torch.ones(4), 2, out=out)
    assert (x._version, out._version) == (0, 2)
    with torch.inference_mode():
        assert ops.scale(x, 2, out=torch.ones(3)).tolist() == [2, 2, 2]


def test_a_negated_view_is_read_by_its_value_and_never_written(torch, device):
    minus_two = torch.tensor([1 + 2j], device=device).conj().imag
    one = torch.ones(1, device=device)
    assert (double(minus_two).item(), ops.add(one, minus_two).item()) == (-4, -1)
    with pytest.raises(ValueError, match="out is an output, but is a negated"):
        ops.scale(one, 3, out=minus_two)


def test_torch_tensors_may_follow_a_numpy_array(torch):
    ones = np.ones(1, np.float32)
    assert ops.add(ones, torch.nn.Parameter(torch.ones(1))).tolist() == [2]
    assert ops.add(ones, torch.tensor([1 + 2j]).conj().imag).tolist() == [-1]
