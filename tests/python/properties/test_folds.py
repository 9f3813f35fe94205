"""The reduction and routing families."""

from draws import FLOATS, WORKING, assert_equal, assert_rounds_from, for_any_call, torch

from phi_kernels import ops


@for_any_call
def test_sum_mean_and_max_take_any_axes(draw):
    x = draw.floats(draw.shape(most_elements=1 << 18), draw.one_of(*FLOATS))
    axes = draw.permutation(x.dim())[: draw.integer(1, x.dim())]
    x, placed = draw.repeating(x)
    exact = x.double()
    slack = 16 * WORKING * exact.abs()
    assert_rounds_from(ops.sum(placed, axes, "float32"), exact.sum(axes), slack.sum(axes))
    assert_rounds_from(ops.mean(placed, axes), exact.mean(axes), slack.mean(axes))
    assert_equal(ops.max(placed, axes), x.amax(axes))


@for_any_call
def test_a_search_gives_the_first_of_equals(draw):
    x = draw.integers(draw.shape(), 0, draw.one_of(2, 250), draw.one_of(*FLOATS, torch.int32))
    axis = draw.integer(-x.dim(), x.dim() - 1)
    assert_equal(ops.argmax(draw.view(x), axis), x.double().argmax(axis))
    assert_equal(ops.argmin(draw.view(x), axis), x.double().argmin(axis))
    assert_equal(ops.argmax(draw.view(x), 0, flatten=True), x.double().argmax())


@for_any_call
def test_cumsum_runs_along_any_axis(draw):
    x = draw.integers(draw.shape(), -99, 99, draw.one_of(torch.int32, torch.int64))
    axis, exclusive = draw.integer(0, x.dim() - 1), draw.flag()
    expected = x.double().cumsum(axis) - exclusive * x
    assert_equal(ops.cumsum(draw.view(x), axis, exclusive=exclusive), expected.to(x.dtype))


@for_any_call
def test_segment_mean_averages_each_run(draw):
    x = draw.floats(draw.shape(2, 2), draw.one_of(*FLOATS))
    offsets = draw.integers((draw.integer(2, 9),), 0, len(x) + 1, torch.int32).sort().values
    runs = x.double().tensor_split(offsets.tolist())[1:-1]
    exact = torch.stack([run.sum(0) / max(len(run), 1) for run in runs])
    out = ops.segment_mean(draw.place(x), draw.place(offsets))
    assert_rounds_from(out, exact, 2 * WORKING * x.double().abs().max())


@for_any_call
def test_moe_sort_is_a_stable_sort_up_to_each_capacity(draw):
    experts, capacity = draw.extent(2048), draw.one_of(-1, 1, 50)
    ids = draw.integers(draw.shape(1, 2), -1, experts + 1, draw.one_of(torch.int32, torch.int64))
    kept = [[] for _ in range(experts)]
    for slot, expert in enumerate(ids.flatten().tolist()):
        if 0 <= expert < experts and len(kept[expert]) != capacity:
            kept[expert].append(slot)
    order = [slot for slots in kept for slot in slots]

    counts, offsets, positions, ranks = ops.moe_sort(draw.place(ids), experts, capacity)
    assert counts.tolist() == offsets.diff().tolist() == [len(slots) for slots in kept]
    assert positions.tolist() == order + [-1] * (ids.numel() - len(order))
    rank_of = {slot: rank for rank, slot in enumerate(order)}
    assert ranks.flatten().tolist() == [rank_of.get(slot, -1) for slot in range(ids.numel())]
