"""The elementwise, random and indexing families."""

from draws import FLOATS, WORKING, assert_equal, assert_rounds_from, for_any_call, torch

from phi_kernels import ops


@for_any_call
def test_add_and_multiply_broadcast_and_round_once(draw):
    shape, dtype = draw.shape(), draw.one_of(*FLOATS)
    x, y = (
        draw.floats([draw.one_of(n, 1) for n in shape[draw.integer(0, len(shape)) :]], dtype)
        for _ in range(2)
    )
    assert_rounds_from(ops.add(draw.view(x), draw.view(y)), x.double() + y.double())
    assert_rounds_from(ops.multiply(draw.view(x), draw.view(y)), x.double() * y.double())


@for_any_call
def test_scale_gelu_and_cast_map_each_element(draw):
    x = draw.floats(draw.shape(), draw.one_of(*FLOATS))
    exact, out = x.double(), draw.place(torch.zeros_like(x))
    assert_rounds_from(ops.scale(draw.view(x), 0.75, -2, out=out), 0.75 * exact - 2)
    gelu = torch.nn.functional.gelu(exact)
    assert_rounds_from(ops.gelu(draw.view(x), out=out), gelu, 4 * WORKING * exact.abs())
    dtype = draw.one_of(*FLOATS, torch.float64, torch.int32)
    assert_equal(ops.cast(draw.view(x), dtype), exact.to(dtype))


@for_any_call
def test_a_uniform_fill_is_the_unit_one_moved_to_its_range(draw):
    shape, dtype, seed = draw.shape(), draw.one_of(*FLOATS), draw.integer(1, 1 << 30)
    low, width = draw.integer(-8, 8), draw.integer(1, 8)
    x = draw.place(torch.zeros(shape, dtype=dtype))
    ops.uniform_inplace(x, low, low + width, seed)
    assert low <= x.min() and x.max() < low + width
    # On the CPU, and longer: an element depends on the seed and its index alone.
    unit = ops.uniform([x.numel() + 9], dtype, 0, 1, seed, device=torch.device("cpu"))
    exact = low + width * unit[: x.numel()].double().view(shape)
    assert_rounds_from(x, exact, (width + abs(low)) * torch.finfo(dtype).eps)


@for_any_call
def test_a_gaussian_fill_is_the_standard_one_moved(draw):
    shape, seed = draw.shape(), draw.integer(1, 1 << 30)
    mean, deviation = draw.integer(-8, 8), draw.one_of(0.25, 1.0, 3.0)
    x = draw.place(torch.zeros(shape))
    ops.gaussian_inplace(x, mean, deviation, seed)
    standard = ops.gaussian(shape, seed=seed, device=torch.device("cpu")).double()
    assert_rounds_from(x, mean + deviation * standard, 2e-5 * deviation)
    assert standard.mean().abs() < 6 / x.numel() ** 0.5


@for_any_call
def test_transpose_moves_any_axes(draw):
    x = draw.integers(draw.shape(most_rank=5), 0, 99, draw.one_of(*FLOATS, torch.int8, torch.int64))
    axes = draw.permutation(x.dim())
    assert_equal(ops.transpose(draw.view(x), axes), x.permute(axes))


@for_any_call
def test_contiguous_and_cast_read_any_view(draw):
    dtypes = *FLOATS, torch.float64, torch.bool, torch.uint8, torch.int16, torch.int32, torch.int64
    x, view = draw.repeating(draw.integers(draw.shape(most_rank=5), 0, 99, draw.one_of(*dtypes)))
    out, dtype = ops.contiguous(view), draw.one_of(*dtypes)
    assert out.is_contiguous()
    assert_equal(out, x)
    assert_equal(ops.cast(view, dtype), x.to(dtype))


@for_any_call
def test_embedding_looks_up_rows(draw):
    table = draw.floats((draw.extent(100), draw.extent(1024)), draw.one_of(*FLOATS))
    ids = draw.integers(draw.shape(1, 2, 200), 0, len(table), draw.one_of(torch.int32, torch.int64))
    padding = draw.integer(-1, len(table) - 1)
    expected = torch.where(ids[..., None] == padding, 0, table[ids])
    assert_equal(ops.embedding(draw.view(ids), draw.view(table), padding), expected)
