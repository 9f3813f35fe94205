"""The norm, softmax and sampling families."""

from draws import FLOATS, WORKING, assert_equal, assert_rounds_from, for_any_call, torch

from phi_kernels import ops


def draw_rows(draw):
    width = draw.extent(1 << 16)
    shape = (*draw.shape(1, 2, (1 << 17) // width), width)
    return draw.floats(shape, draw.one_of(*FLOATS))


@for_any_call
def test_layer_norm_takes_strided_rows_and_each_gets_its_own_bits(draw):
    x = draw_rows(draw)
    weight, bias = (draw.floats(x.shape[-1:], draw.one_of(x.dtype, torch.float32), 1) for _ in "wb")
    affine = draw.place(weight), draw.place(bias)
    out = ops.layer_norm(draw.place(x, x.dim() - 1), *affine, 1e-5, -1)[0]

    exact = x.double()
    factor = weight.double() * (exact.var(-1, False, keepdim=True) + 1e-5).rsqrt()
    expected = (exact - exact.mean(-1, keepdim=True)) * factor + bias.double()
    size = exact.abs().amax(-1, keepdim=True) * factor.abs() + expected.abs()
    assert_rounds_from(out, expected, 8 * WORKING * size)
    last = (-1,) * (x.dim() - 1)
    assert_equal(ops.layer_norm(draw.place(x[last]), *affine, 1e-5, -1)[0], out[last])


@for_any_call
def test_rms_norm_is_the_norm_of_the_sum_that_it_stores(draw):
    x = draw_rows(draw)
    residual, weight = draw.floats(x.shape, x.dtype), draw.floats(x.shape[-1:], x.dtype, 1)
    rows = (draw.place(tensor, x.dim() - 1) for tensor in (x, residual))
    out, total, _ = ops.rms_norm(next(rows), None, next(rows), draw.place(weight), None, 1e-6, -1)
    assert_rounds_from(total, x.double() + residual.double())
    expected = torch.nn.functional.rms_norm(
        total.cpu().double(), weight.shape, weight.double(), 1e-6
    )
    assert_rounds_from(out, expected, 8 * WORKING * expected.abs())


@for_any_call
def test_softmax_runs_along_any_axis(draw):
    x = draw.floats(draw.shape(most_elements=1 << 17), draw.one_of(*FLOATS), draw.one_of(0.1, 1, 6))
    axis = draw.integer(-x.dim(), x.dim() - 1)
    logs = x.double().log_softmax(axis)
    # Rounding an exponent costs in proportion to its size.
    slack = (8 - 2 * logs) * WORKING * logs.exp()
    assert_rounds_from(ops.softmax(draw.view(x), axis), logs.exp(), slack)


def draw_logits(draw):
    shape = draw.extent(8), draw.extent(1 << 16)
    return draw.floats(shape, draw.one_of(*FLOATS), draw.one_of(0.1, 1, 4))


def comes_before(values, ids):
    """Which tokens of each row are ahead of the chosen one: the larger, and then the earlier."""
    chosen = values.gather(1, ids)
    return (values > chosen) | ((values == chosen) & (torch.arange(values.shape[1]) < ids))


@for_any_call
def test_top_p_sampling_draws_from_the_nucleus_as_the_cpu_does(draw):
    logits, seed = draw_logits(draw), draw.integer(0, 1 << 30)
    x = logits.double().softmax(1).to(logits.dtype)
    ps = torch.tensor([draw.one_of(0.01, 0.3, 0.9) for _ in x])
    out, ids, _, _ = ops.top_p_sampling(draw.place(x, 1), draw.place(ps), seed=seed)
    assert_equal(out, x.gather(1, ids.cpu()))
    assert ((x.double() * comes_before(x, ids.cpu())).sum(1) < ps + 1e-6).all()
    assert_equal(ids, ops.top_p_sampling(x, ps, seed=seed)[1])


@for_any_call
def test_sample_logits_keeps_to_top_k_and_top_p_as_the_cpu_does(draw):
    logits = draw_logits(draw)
    ks = torch.tensor([draw.extent(logits.shape[1]) for _ in logits], dtype=torch.int32)
    ps = torch.tensor([draw.one_of(0.3, 0.9, 1.0) for _ in logits])
    temperatures = torch.tensor([draw.one_of(0.5, 1.0, 2.0) for _ in logits])
    settings = {"temperature": temperatures, "top_k": ks, "top_p": ps}
    settings["seeds"] = draw.integers(ks.shape, 0, 1 << 40)
    placed = {name: draw.place(setting) for name, setting in settings.items()}
    ids, logprobs = ops.sample_logits(draw.place(logits, 1), **placed)

    exact, chosen = logits.double(), ids.cpu()[:, None]
    ahead = comes_before(exact, chosen)
    assert (ahead.sum(1) < ks).all()
    weights = (exact / temperatures[:, None]).softmax(1)
    top_k_mass = weights.sort(descending=True).values.cumsum(1).gather(1, ks[:, None].long() - 1)
    assert ((weights * ahead).sum(1) < (ps + 1e-5) * top_k_mass[:, 0]).all()
    expected = exact.log_softmax(1).gather(1, chosen)[:, 0]
    assert_rounds_from(logprobs, expected, 16 * WORKING * (1 - expected))
    assert_equal(ids, ops.sample_logits(logits, **settings)[0])


@for_any_call
def test_a_mask_draws_as_minus_infinity_does(draw):
    logits = draw_logits(draw)
    rows, size = logits.shape
    words = draw.integers((rows, (size + 31) // 32), -(1 << 31), 1 << 31).int() | 1
    bits = (words[:, :, None] >> torch.arange(32) & 1).flatten(1)[:, :size]
    ks = torch.tensor([draw.extent(size) for _ in logits], dtype=torch.int32)
    settings = {"top_k": ks, "seeds": draw.integers(ks.shape, 0, 1 << 40)}
    placed = {name: draw.place(setting) for name, setting in settings.items()}
    ids, _ = ops.sample_logits(draw.place(logits, 1), allowed=draw.place(words, 1), **placed)
    assert_equal(ids, ops.sample_logits(logits.masked_fill(bits == 0, -torch.inf), **settings)[0])


@for_any_call
def test_top_logprobs_are_the_head_of_a_stable_sort(draw):
    logits = draw_logits(draw)
    n = draw.extent(min(logits.shape[1], 1024))
    logprobs, ids = ops.top_logprobs(draw.place(logits, 1), n)
    assert_equal(ids, logits.sort(descending=True, stable=True).indices[:, :n])
    expected = logits.double().log_softmax(1).gather(1, ids.cpu())
    assert_rounds_from(logprobs, expected, 16 * WORKING * (1 - expected))


@for_any_call
def test_penalties_follow_the_counts_of_the_history(draw):
    logits = draw_logits(draw)
    rows, size = logits.shape
    tokens = draw.integers((rows, draw.extent(1 << 14)), 0, size)
    lengths, prompt_lens = (draw.integers((rows,), 0, tokens.shape[1] + 1) for _ in "lp")
    settings = [torch.full((rows,), value) for value in (1.5, 0.5, 0.25)]
    others = map(draw.place, (lengths, prompt_lens, *settings))
    out = ops.penalize_logits(draw.place(logits.clone(), 1), draw.place(tokens, 1), *others)

    places = torch.arange(tokens.shape[1])
    counts = places < lengths[:, None]
    seen, said = (
        torch.zeros(rows, size).scatter_add(1, tokens, among.float())
        for among in (counts, counts & (places >= prompt_lens[:, None]))
    )
    x = logits.float()
    x = torch.where(seen > 0, torch.where(x > 0, x / 1.5, x * 1.5), x)
    assert_equal(out, torch.where(said > 0, x - (0.5 + 0.25 * said), x).to(logits.dtype))
