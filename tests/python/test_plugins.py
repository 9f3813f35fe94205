"""Plug-ins, and through them the kinds of schema that no built-in op has yet."""

import numpy as np
import pytest

import phi_kernels
from phi_kernels import ops

pytestmark = pytest.mark.usefixtures("plugins")
X = np.float32([-1, 0.5, 2])


def test_one_output_comes_back_alone_and_may_be_its_input():
    assert ops.example_clip(X).tolist() == [0, 0.5, 1]
    x = X.copy()
    assert ops.example_clip(x, -0.5, high=0, out=x) is x
    assert x.tolist() == [-0.5, 0, 0]
    with pytest.raises(ValueError, match="low must be at most high"):
        ops.example_clip(X, 2)


def test_lists_aliases_and_a_required_argument_after_an_optional_one():
    assert ops.test_axpy([X, X], None, 2).tolist() == [-3.5, 2.5, 8.5]
    assert ops.test_axpy_alias((X,), a=1, shift=0, bias=X).tolist() == [-2, 1, 4]
    with pytest.raises(ValueError, match="attribute a is missing"):
        ops.test_axpy([X])
    with pytest.raises(TypeError, match="xs must be a list of tensors"):
        ops.test_axpy(X, a=1)


@pytest.mark.parametrize("dtype", ["int64", np.int64, np.dtype("int64")])
def test_an_op_with_no_tensor_takes_a_dtype_and_a_device(dtype):
    filled = ops.test_fill([2, 1], dtype, device="cpu")
    assert (filled.dtype, filled.tolist()) == (np.int64, [[8], [8]])


def test_defaults_and_bad_values_of_such_an_op():
    assert ops.test_fill(2).tolist() == [4, 4]
    assert ops.test_fill(()).shape == ()
    with pytest.raises(ValueError, match='dtype: no dtype is named "int65"'):
        ops.test_fill([1], "int65")
    with pytest.raises(ValueError, match=r"device must be .* 'tpu'"):
        ops.test_fill([1], device="tpu")


def test_every_kind_of_attribute_arrives():
    def echo(**attributes):
        return ops.test_echo(**attributes).tobytes().decode()

    assert echo() == "false | 0.5, 2 | a | NCHW | cpu"
    given = {
        "flag": True,
        "reals": np.float32([1.5]),
        "words": ["x", "y"],
        "layout": "nhwc",
        "place": "gpu:3",
    }
    assert echo(**given) == "true | 1.5 | x, y | NHWC | gpu:3"


def test_what_cannot_be_loaded_is_named(plugin_path):
    with pytest.raises(OSError, match="libnothing"):
        phi_kernels.load_plugin(plugin_path("nothing"))
    with pytest.raises(OSError, match="not linked to libphi"):
        phi_kernels.load_plugin(np._core._multiarray_umath.__file__)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="top_p_sampling already has a kernel"):
            phi_kernels.load_plugin(plugin_path("clashing_plugin"))
    phi_kernels.load_plugin(plugin_path("clip_plugin"))
    assert ops.top_p_sampling(np.float32([[0, 1]]), np.float32([1]))[1] == 1
