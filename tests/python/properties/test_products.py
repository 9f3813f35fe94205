"""The matrix product and attention families."""

import math

from draws import FLOATS, WORKING, assert_equal, assert_rounds_from, for_any_call, torch

from phi_kernels import ops


def slack_of_product(x, y):
    # Tensor cores cut their sums short, rather than round them.
    return (8 + math.sqrt(x.shape[-1])) * WORKING * (x.double().abs() @ y.double().abs())


@for_any_call
def test_matmul_transposes_and_broadcasts(draw):
    dtype, batch = draw.one_of(*FLOATS), draw.shape(0, 3, 40)
    rows, depth, columns = draw.extent(70), draw.extent(300), draw.extent(70)
    x, y = (
        draw.floats([*(draw.one_of(n, 1) for n in batch), *matrix], dtype, 1)
        for matrix in ((rows, depth), (depth, columns))
    )
    flips = draw.flag(), draw.flag()
    stored = (draw.view(m.mT if flip else m) for m, flip in zip((x, y), flips, strict=True))
    assert_rounds_from(ops.matmul(*stored, *flips), x.double() @ y.double(), slack_of_product(x, y))


@for_any_call
def test_matmul_takes_vectors_and_repeated_matrices(draw):
    dtype, depth = draw.one_of(*FLOATS), draw.extent(100)
    batch, rows = draw.shape(0, 2, 30), draw.extent(20)
    (x, x_view), (y, y_view) = (
        draw.repeating(draw.floats(draw.one_of((depth,), shape), dtype, 1))
        for shape in ((*batch, rows, depth), (*batch, depth, draw.extent(20)))
    )
    assert_rounds_from(ops.matmul(x_view, y_view), x.double() @ y.double(), slack_of_product(x, y))


@for_any_call
def test_fc_adds_its_bias_before_it_rounds(draw):
    dtype, rows, depth, columns = draw.one_of(*FLOATS), *(draw.extent(200) for _ in range(3))
    shapes = (rows, depth), (depth, columns), (columns,)
    x, w, bias = (draw.floats(shape, dtype, 1) for shape in shapes)
    out = ops.fc(draw.place(x), draw.place(w), draw.place(bias), activation_type="relu")
    exact = (x.double() @ w.double() + bias.double()).relu()
    assert_rounds_from(out, exact, slack_of_product(x, w) + WORKING * exact)


@for_any_call
def test_linear_rounds_once_and_gives_a_row_the_same_bits_alone(draw):
    dtype, activation = draw.one_of(*FLOATS), draw.one_of("", "relu", "swiglu")
    rows, depth, columns = draw.extent(150), draw.extent(300), draw.extent(70)
    x = draw.floats((rows, depth), dtype, 1)
    w = draw.floats((columns * (2 if activation == "swiglu" else 1), depth), dtype, depth**-0.5)
    bias, residual = (
        draw.floats(shape, draw.one_of(dtype, torch.float32), 1)
        for shape in ((len(w),), (rows, columns))
    )
    alpha, out_dtype = draw.one_of(1.0, -0.375), draw.one_of(dtype, torch.float32)

    def multiply(tokens):
        tensors = draw.place(x[tokens], 1), draw.place(w, 1), draw.place(bias)
        return ops.linear(*tensors, draw.place(residual[tokens], 1), activation, alpha, out_dtype)

    exact = x.double() @ w.double().T + bias.double()
    slack = slack_of_product(x, w.T) + 8 * WORKING * exact.abs()
    if activation == "swiglu":
        (gate, up), (gate_slack, up_slack) = exact.chunk(2, -1), slack.chunk(2, -1)
        exact = gate * gate.sigmoid() * up
        slack = 1.1 * gate_slack * (up.abs() + up_slack) + gate.abs() * up_slack
    elif activation == "relu":
        exact = exact.relu()
    exact = residual.double() + alpha * exact
    out, row = multiply(slice(None)), draw.integer(0, rows - 1)
    assert out.dtype == out_dtype
    assert_rounds_from(out, exact, slack + WORKING * exact.abs())
    assert_equal(multiply(slice(row, row + 1)), out[row : row + 1])


@for_any_call
def test_flash_attn_takes_strides_groups_masks_and_options(draw):
    dtype, batch, size = draw.one_of(*FLOATS), draw.integer(1, 3), draw.extent(256)
    queries, keys = draw.extent(draw.one_of(4, 200)), draw.extent(600)
    key_heads, group = draw.integer(1, 2), draw.integer(1, 3)
    q = draw.floats((batch, queries, key_heads * group, size), dtype, draw.one_of(1, 3))
    k, v = (draw.floats((batch, keys, key_heads, size), dtype, 1) for _ in "kv")
    scale, soft_cap = draw.one_of(0.0, 0.5 / math.sqrt(size)), draw.one_of(0.0, 0.0, 20.0)
    causal, window = draw.one_of(False, True), draw.one_of(0, 0, draw.extent(keys))
    shape = batch, draw.one_of(1, q.shape[2]), draw.one_of(1, queries), keys
    shown, mask_dtype = draw.integers(shape, 0, 4) != 0, draw.one_of(None, "bool", "float32", dtype)
    mask, bias = None, 0
    if mask_dtype == "bool":
        mask, bias = shown, shown.double().log()
    elif mask_dtype:
        bias = draw.floats(shape, torch.float32, 2).masked_fill(~shown, -math.inf)
        mask = bias = bias.to(dtype) if mask_dtype == dtype else bias

    def attend(sequences):
        return ops.flash_attn(
            *(draw.place(x[sequences], 3) for x in (q, k, v)),
            attn_mask=mask_dtype and draw.place(mask[sequences], 3),
            causal=causal,
            scale=scale,
            window=window,
            soft_cap=soft_cap,
        )[0]

    out = attend(slice(None))
    exact_k, exact_v = (x.double().repeat_interleave(group, 2).transpose(1, 2) for x in (k, v))
    scores = q.double().transpose(1, 2) @ exact_k.mT * (scale or 1 / math.sqrt(size))
    if soft_cap:
        scores = soft_cap * (scores / soft_cap).tanh()
    back = torch.arange(keys - queries, keys)[:, None] - torch.arange(keys)
    hidden = (back < 0) & causal | (back >= (window or keys))
    scores = (scores + bias).masked_fill(hidden, -math.inf)
    weights = scores.softmax(-1).nan_to_num()  # a query that sees no key gives zeros
    # The GPU rounds the weights to the dtype. A score's own error grows with its size.
    slack = (torch.finfo(dtype).eps / 2 + 128 * WORKING) * (weights @ exact_v.abs())
    assert_rounds_from(out, (weights @ exact_v).transpose(1, 2), slack.transpose(1, 2))
    assert_equal(attend(slice(-1, None)), out[-1:])
