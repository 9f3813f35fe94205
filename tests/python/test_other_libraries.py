import pytest

from phi_kernels import ops


def test_jax_arrays_are_never_written(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    x = pytest.importorskip("jax.numpy").ones(3)
    for write in (lambda: ops.scale(x, 2, out=x), lambda: ops.uniform_inplace(x)):
        with pytest.raises(ValueError, match=r"out is an output, but .* is immutable"):
            write()
    assert (x.tolist(), ops.scale(x, 2).tolist()) == ([1, 1, 1], [2, 2, 2])


def test_paddle_tensors_are_read_and_written():
    paddle = pytest.importorskip("paddle")
    x = paddle.rand([3, 4])
    assert paddle.allclose(paddle.from_dlpack(ops.softmax(x)), paddle.nn.functional.softmax(x))
    version = x.inplace_version
    ops.softmax(x, out=x)
    assert x.inplace_version > version
