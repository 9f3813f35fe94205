import numpy as np

from phi_kernels import ops


def test_moe_sort_groups_tokens_for_their_experts():
    counts, offsets, positions, ranks = ops.moe_sort(np.int32([[2, 0], [2, -1], [0, 2]]), 3, 2)
    assert (counts.tolist(), offsets.tolist()) == ([2, 0, 2], [0, 2, 2, 4])
    assert positions.tolist() == [1, 4, 0, 2, -1, -1]
    assert ranks.tolist() == [[2, 0], [3, -1], [1, -1]]


def test_assign_pos_takes_its_length_from_either_side(torch, device):
    ids = torch.randint(-1, 8, (5000, 2), device=device)
    ends = ops.cumsum(ops.number_count(ids, 8))
    expected = ids.flatten().argsort(stable=True)[int((ids < 0).sum()) :]
    for length in (ends[-1:], ends[-1].cpu()):
        assert torch.equal(ops.assign_pos(ids, ends, length), expected)
