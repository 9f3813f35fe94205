import ast
import inspect
import pydoc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import phi_kernels
from phi_kernels import ops

X = np.float32([[0.125, 0.5, 0.0625, 0.25, 0.0625]] * 200)
PS = np.full(200, 0.75, np.float32)


def test_outputs_come_in_order_with_none_for_the_absent():
    out, ids, scores, best = ops.top_p_sampling(X, PS)
    assert (type(ids), ids.dtype, ids.shape) == (np.ndarray, np.int64, (200, 1))
    assert set(ids.flat) == {1, 3}
    assert np.array_equal(out, np.take_along_axis(X, ids, 1))
    assert scores is None
    assert best is None
    assert ops.top_p_sampling(X, PS, k=2)[3][0].tolist() == [1, 3]


def test_arguments_go_by_position_or_keyword():
    by_position = ops.top_p_sampling(X, PS, None, None, np.int32(5), 0, "non-truncated")[1]
    assert np.array_equal(
        by_position, ops.top_p_sampling(mode="non-truncated", seed=5, ps=PS, x=X)[1]
    )


def test_an_output_passed_by_name_is_filled_and_returned():
    ids = np.full(200, -1)
    assert ops.top_p_sampling(X, PS, seed=1, ids=ids)[1] is ids
    assert np.array_equal(ids, ops.top_p_sampling(X, PS, seed=1)[1][:, 0])


def test_read_only_strided_and_empty_inputs():
    expected = ops.top_p_sampling(X, PS, seed=1)[1]
    assert np.array_equal(
        ops.top_p_sampling(np.broadcast_to(X[0], X.shape), PS, seed=1)[1], expected
    )
    assert np.array_equal(ops.top_p_sampling(np.hstack([X, X])[:, 5:], PS, seed=1)[1], expected)
    assert ops.top_p_sampling(X[:0].astype(np.float16), PS[:0])[0].shape == (0, 1)


def test_seeding_restarts_the_generator():
    phi_kernels.manual_seed(3)
    first, second = ops.top_p_sampling(X, PS)[1], ops.top_p_sampling(X, PS)[1]
    phi_kernels.manual_seed(3)
    assert np.array_equal(ops.top_p_sampling(X, PS)[1], first)
    assert not np.array_equal(first, second)


def test_a_bad_row_sets_the_data_fault_word():
    assert np.isnan(ops.top_p_sampling(X[:1] * 0, PS[:1])[0]).all()
    assert phi_kernels.take_data_faults() == phi_kernels.DataFault.SAMPLING_ROW


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("change", "error", "text"),
    [
        ({"top_k": 3}, TypeError, "unexpected keyword argument 'top_k'"),
        ({"ps": None}, ValueError, "input ps is missing"),
        ({"ps": [0.9]}, TypeError, "ps must be an array that supports DLPack, but is a list"),
        ({"x": X.tolist()}, TypeError, "x must be an array"),
        ({"x": X.astype(np.float64)}, ValueError, "x must be .* but is float64"),
        ({"x": X.astype(">f4")}, TypeError, "x cannot be shared through DLPack"),
        ({"x": X[::-1]}, ValueError, "x: .* negative"),
        ({"x": np.asfortranarray(X)}, ValueError, "x must be contiguous along its last axis"),
        ({"ps": PS[1:]}, ValueError, "ps must have one value per row"),
        ({"k": 1.5}, ValueError, "k: an integer is needed, but it is a real number"),
        ({"k": 2**31}, ValueError, "k: 2147483648 does not fit in 32 bits"),
        ({"topk_ids": np.zeros(200, np.int64)}, ValueError, "topk_ids .* does not produce it"),
        ({"seed": 2**64}, ValueError, "seed: .* does not fit in 64 bits"),
        ({"mode": {}}, TypeError, "mode must be a number, a string or a list"),
        ({"mode": "truncated\0"}, ValueError, "mode holds a null"),
        ({"out": read_only(np.zeros(200, np.float32))}, ValueError, "out: .* read-only"),
        ({"out": np.zeros(199, np.float32)}, ValueError, r"out must have shape \[200, 1\]"),
        ({"out": np.zeros(200)}, ValueError, "out must be float32, but is float64"),
        ({"out": PS}, ValueError, "out must not overlap ps"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(change, error, text):
    ids = np.full(200, -7)
    with pytest.raises(error, match=f"top_p_sampling.*{text}"):
        ops.top_p_sampling(**{"x": X, "ps": PS, "ids": ids} | change)
    assert (ids == -7).all()
    assert ops.top_p_sampling(X, PS * 0)[1][0] == 1


def test_an_unknown_op_and_a_missing_argument_are_named():
    with pytest.raises(AttributeError, match=r'"top_p"; the ops are .*top_p_sampling'):
        ops.top_p  # noqa: B018
    with pytest.raises(TypeError, match="'ps'"):
        ops.top_p_sampling(X)


def test_help_and_the_stubs_show_the_schema():
    parameters = inspect.signature(ops.top_p_sampling).parameters
    assert list(parameters)[:7] == ["x", "ps", "threshold", "topp_seed", "seed", "k", "mode"]
    assert (parameters["seed"].default, parameters["mode"].default) == (-1, "truncated")
    assert "Each row's lower bound" in pydoc.render_doc(ops)

    stubs = ast.parse(Path(ops.__file__).with_suffix(".pyi").read_text())
    (stub,) = (node for node in stubs.body if getattr(node, "name", "") == "top_p_sampling")
    assert [a.arg for a in stub.args.args + stub.args.kwonlyargs] == list(parameters)


def test_calls_leak_no_references():
    x, ids = X.copy(), np.zeros(200, np.int64)
    before = sys.getrefcount(x), sys.getrefcount(ids)
    for _ in range(100):
        ops.top_p_sampling(x, PS, ids=ids)
        with pytest.raises(ValueError, match="k must be"):
            ops.top_p_sampling(x, PS, k=9, ids=ids)
    assert (sys.getrefcount(x), sys.getrefcount(ids)) == before


def test_threads_get_the_serial_results():
    def draw(seed):
        return ops.top_p_sampling(X, PS, seed=seed)[1].tolist()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(draw, range(200))) == [draw(seed) for seed in range(200)]


class Unknown:
    """An array of a library that predates DLPack 1.0."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_another_producer_gets_dlpack_tensors_back():
    ids = ops.top_p_sampling(Unknown(X), PS, seed=2)[1]
    assert (type(ids), ids.shape, ids.dtype) == (phi_kernels.Tensor, (200, 1), "int64")
    taken = np.from_dlpack(ids), np.from_dlpack(Unknown(ids))
    del ids
    expected = ops.top_p_sampling(X, PS, seed=2)[1]
    assert all(np.array_equal(array, expected) for array in taken)


def test_an_array_api_library_gets_its_own_arrays_back():
    class Standard(Unknown):
        def __array_namespace__(self):
            return np

    assert type(ops.top_p_sampling(Standard(X), PS)[1]) is np.ndarray


def test_a_device_may_have_no_number_as_paddles_cpu_has_none():
    class Unnumbered(Unknown):
        def __dlpack_device__(self):
            return 1, None

    assert np.array_equal(np.from_dlpack(ops.softmax(Unnumbered(X))), ops.softmax(X))


def run_python(code):
    return subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, text=True)


def test_forked_children_draw_their_own_numbers_unless_a_seed_was_set():
    code = """
import os, phi_kernels
def draw():
    print(phi_kernels.ops.gaussian([2]), flush=True)
for _ in range(2):
    draw()
    for _ in range(2):
        os.wait() if os.fork() else (draw(), os._exit(0))
    phi_kernels.manual_seed(1)
"""
    draws = run_python(code).stdout.splitlines()
    assert len(set(draws[:3])) == 3
    assert draws[4] == draws[5]


def test_an_older_numpy_is_refused():
    code = "import numpy, phi_kernels; numpy.__version__ = '1.26.4'\n"
    code += "phi_kernels.ops.any(numpy.zeros(1))"
    assert "needs numpy 2.1 or later, but this is 1.26.4" in run_python(code).stderr
