import math
import random
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from phi_kernels import ops

from .timing import Inputs, Shape, Table, noise

DTYPES = ("float32", "bfloat16")
AXES_AND_EXTENTS: list[tuple[tuple[int, ...], tuple[int, ...]]] = [
    ((0,), (1 << 16,)),
    ((0,), (1 << 20,)),
    ((0,), (1 << 28,)),
    ((1,), (16384, 4096)),
    ((0,), (16384, 4096)),
    ((1,), (1 << 22, 16)),
    ((0,), (1 << 22, 16)),
    ((1,), (16, 1 << 22)),
    ((1,), (1 << 24, 3)),
    ((0, 1), (64, 512, 2304)),
    ((1,), (256, 256, 1024)),
    ((0, 2, 3), (128, 256, 56, 56)),
]
HEADING = "dtype, axes, shape"


def shape_of(dtype: str, axes: tuple[int, ...], extents: tuple[int, ...]) -> Shape:
    return (dtype, " ".join(map(str, axes)), *extents)


def random_shape(rng: random.Random) -> Shape:
    """Of rank 1 to 6 and 1 to 256 MB. Half the extents above 8 are multiples of it."""
    while True:
        dtype, rank = rng.choice(DTYPES), rng.randint(1, 6)
        weights = [rng.random() for _ in range(rank)]
        bits = rng.uniform(18, 27)
        extents = [max(2, round(2 ** (bits * weight / sum(weights)))) for weight in weights]
        extents = [n // 8 * 8 if n > 8 and rng.random() < 0.5 else n for n in extents]
        axes = sorted(rng.sample(range(rank), rng.randint(1, max(1, rank - 1))))
        if 1 << 20 <= math.prod(extents) * getattr(torch, dtype).itemsize <= 1 << 28:
            return shape_of(dtype, tuple(axes), tuple(extents))


def make_inputs(dtype: str, axes: str, *extents: int) -> Inputs:
    return noise(dtype, *extents), tuple(map(int, axes.split()))


def check_sum(inputs: Inputs, result: Any) -> None:
    """Against the size of the terms, since their sum may be close to zero."""
    x, axes = inputs
    error = (result.double() - x.double().sum(axes)).norm() / x.double().norm()
    if not error < 4 * torch.finfo(result.dtype).eps:
        raise RuntimeError(f"a sum is wrong by {error:.2g} of its terms' size")


def table(name: str, shapes: list[Shape], ours: Callable[..., Any], theirs: Any) -> Table:
    return Table.beside_torch(name, name, (HEADING, shapes), make_inputs, ours, theirs)


def random_table(seed: int) -> Table:
    rng = random.Random(seed)
    shapes = [random_shape(rng) for _ in range(50)]
    contenders: dict[str, Callable[..., Any] | None] = {
        "libphi": ops.sum,
        "PyTorch eager": torch.sum,
    }
    title = "sum of 50 seeded random shapes"
    return Table("random shapes", title, HEADING, shapes, make_inputs, contenders, check_sum)


CHOSEN = [shape_of(dtype, *row) for dtype in DTYPES for row in AXES_AND_EXTENTS]
ROWS = [shape_of(dtype, (1,), rows) for dtype in DTYPES for rows in ((16384, 4096), (64, 50257))]

TABLES = [
    replace(table("sum", CHOSEN, ops.sum, lambda x, axes: x.sum(axes)), check=check_sum),
    table("max", ROWS, ops.max, lambda x, axes: x.amax(axes)),
    table("argmax", ROWS, lambda x, axes: ops.argmax(x, *axes), lambda x, axes: x.argmax(*axes)),
    random_table(seed=0),
]
