import numpy as np
import pytest

import phi_kernels
from phi_kernels import ops

# A quarter turn at position 1, which takes (x, y) to (-y, x) exactly.
COS_SIN = np.float32([[1, 0], [0, 1]])


def test_append_works_in_place_inside_a_packed_product_and_one_cache():
    packed = np.arange(1, 17, dtype=np.float32).reshape(2, 4, 2)
    before = packed.copy()
    cache = np.zeros((2, 2, 2, 1, 2), np.float32)
    q, k_cache, v_cache = packed[:, :2], cache[:, 0], cache[:, 1]
    outputs = ops.rope_cache_append(
        q,
        packed[:, 2:3],
        packed[:, 3:],
        np.int32([1, 0]),
        COS_SIN,
        np.int64([3, 0]),
        k_cache,
        v_cache,
    )
    assert all(out is x for out, x in zip(outputs, (q, k_cache, v_cache), strict=True))
    assert packed[:, :2].tolist() == [[[-2, 1], [-4, 3]], [[9, 10], [11, 12]]]
    assert np.array_equal(packed[:, 2:], before[:, 2:])
    assert k_cache.reshape(4, 2).tolist() == [[13, 14], [0, 0], [0, 0], [-6, 5]]
    assert v_cache.reshape(4, 2).tolist() == [[15, 16], [0, 0], [0, 0], [7, 8]]


@pytest.mark.parametrize("by_keyword", [False, True])
def test_append_without_cos_sin_turns_nothing(torch, device, by_keyword):
    q, k, v = torch.randn(3, 2, 1, 8, device=device)
    k_cache, v_cache = torch.zeros(2, 1, 2, 1, 8, device=device)
    slots, before = torch.tensor([1, 0], device=device), q.clone()
    if by_keyword:
        ops.rope_cache_append(q, k, v, slots + 5, slots=slots, k_cache=k_cache, v_cache=v_cache)
    else:
        ops.rope_cache_append(q, k, v, slots + 5, None, slots, k_cache, v_cache)
    assert torch.equal(q, before)
    assert torch.equal(k_cache[0], k.flip(0)) and torch.equal(v_cache[0], v.flip(0))


def test_append_still_needs_the_inputs_after_cos_sin():
    q, k, v = np.zeros((3, 1, 1, 2), np.float32)
    k_cache, v_cache = np.zeros((2, 1, 1, 1, 2), np.float32)
    with pytest.raises((TypeError, ValueError), match="slots"):
        ops.rope_cache_append(q, k, v, np.int32([0]), k_cache=k_cache, v_cache=v_cache)


@pytest.mark.parametrize(("position", "slot", "fault"), [(2, 0, "POSITION"), (0, 1, "CACHE_INDEX")])
def test_append_names_its_faults(position, slot, fault):
    q, k, v = np.ones((3, 1, 1, 2), np.float32)
    caches = np.zeros((2, 1, 1, 1, 2), np.float32)
    ops.rope_cache_append(q, k, v, np.int32([position]), COS_SIN, np.int32([slot]), *caches)
    assert phi_kernels.take_data_faults() == phi_kernels.DataFault[fault]
    assert not q.any() and not caches.any()
