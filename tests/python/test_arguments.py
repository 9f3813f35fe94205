"""Arguments as people type them."""

import inspect

import numpy as np
import pytest
from conftest import need_module

import phi_kernels
from phi_kernels import ops

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
LOGITS = np.random.default_rng(1).normal(size=(20, 100)).astype(np.float32)


def test_a_setting_may_be_a_number_and_an_integer_of_either_width():
    seeds = np.arange(20)
    per_row = [np.full(20, 2, np.float32), np.full(20, 9, np.int32), np.full(20, 0.9, np.float32)]
    expected = ops.sample_logits(LOGITS, *per_row, seeds=seeds, offsets=np.full(20, 3))[0]
    for numbers in ((2, 9, 0.9), (np.float64(2), np.int64(9), np.float32(0.9))):
        ids = ops.sample_logits(LOGITS, *numbers, seeds=seeds.astype(np.int32), offsets=3)[0]
        np.testing.assert_array_equal(ids, expected)
    np.testing.assert_array_equal(ops.top_p_sampling(LOGITS, 0)[1][:, 0], LOGITS.argmax(1))
    with pytest.raises(TypeError, match="top_k must be a whole number"):
        ops.sample_logits(LOGITS, top_k=0.9)
    with pytest.raises(TypeError, match="y must be an array"):
        ops.add(X, 1.0)


def test_a_number_is_kept_in_a_captured_graph(torch, cuda):
    logits, seeds = torch.tensor(LOGITS, device=cuda), torch.arange(20, device=cuda)
    expected = ops.sample_logits(logits, 0.7, 5, seeds=seeds + 1)[0]
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        ids = ops.sample_logits(logits, 0.7, 5, seeds=seeds)[0]
    seeds += 1
    graph.replay()
    assert torch.equal(ids, expected)


def test_an_index_past_32_bits_is_a_fault_and_does_not_wrap():
    q, cache = np.ones((1, 1, 8), np.float32), np.ones((2, 4, 1, 8), np.float32)
    phi_kernels.take_data_faults()
    ops.paged_attention(
        q, cache, cache, np.array([[1 << 32]]), np.arange(2), np.array([3]), scale=1
    )
    assert phi_kernels.take_data_faults() == phi_kernels.DataFault.CACHE_INDEX


def test_offsets_and_positions_may_have_either_width():
    results = []
    for dtype in (np.int32, np.int64):
        table, q = LOGITS[:, :4].copy(), X[:, :, None]
        positions = np.array([[4, 0, 9], [1, 1, 2]], dtype)
        turned = ops.fused_rotary_position_embedding(q, None, None, table, table, positions)[0]
        results.append((turned, ops.segment_mean(LOGITS, np.array([0, 3, 20], dtype))))
    np.testing.assert_equal(*results)


def test_false_leaves_out_an_optional_output():
    assert ops.sample_logits(LOGITS, logprobs=False)[1] is None
    with pytest.raises(ValueError, match="output ids is missing"):
        ops.sample_logits(LOGITS, ids=False)


def test_paddles_keywords_and_dtypes():
    class PaddlesDtype:
        def __str__(self):
            return "paddle.float64"

    total = ops.sum(X, axis=1, keepdim=True, dtype=PaddlesDtype())
    np.testing.assert_array_equal(total, X.sum(1, np.float64, keepdims=True), strict=True)
    assert ops.argmax(X, axis=0, keepdim=True).shape == (1, 3, 4)
    assert ops.any(X > 0, axis=2).shape == (2, 3)
    assert ops.transpose(X, perm=[2, 0, 1]).shape == (4, 2, 3)
    assert ops.cast(X, dtype="int8").dtype == np.int8
    with pytest.raises(TypeError, match="dims and axis are one argument"):
        ops.sum(X, [0], axis=1)


def test_a_required_argument_does_not_look_optional():
    parameters = inspect.signature(ops.rms_norm).parameters
    assert [repr(parameters[name].default) for name in ("bias", "epsilon")] == [
        "None",
        "<required>",
    ]
    with pytest.raises(ValueError, match="attribute epsilon is missing"):
        ops.rms_norm(X, norm_weight=X[0, 0])


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_arrays_of_ml_dtypes(name):
    dtype = getattr(need_module("ml_dtypes"), name)
    narrow = X.astype(dtype)
    np.testing.assert_array_equal(ops.cast(X, dtype), narrow, strict=True)
    np.testing.assert_array_equal(ops.cast(narrow.T, "float32"), narrow.T.astype(np.float32))
    np.testing.assert_array_equal(ops.contiguous(narrow.T), narrow.T, strict=True)
    assert isinstance(ops.cast(X, name), phi_kernels.Tensor)
    out = np.zeros_like(narrow)
    assert ops.cast(X, name, out=out) is out and (out == narrow).all()
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        ops.cast(X, name, out=out)
