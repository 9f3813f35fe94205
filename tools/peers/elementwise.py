from collections.abc import Callable
from typing import Any

import torch

from phi_kernels import ops

from .timing import Inputs, Table, noise

SHAPES = [("float32", 16384, 4096), ("bfloat16", 16384, 4096), ("bfloat16", 32, 4096)]


def one_matrix(dtype: str, rows: int, width: int) -> Inputs:
    return (noise(dtype, rows, width),)


def two_matrices(dtype: str, rows: int, width: int) -> Inputs:
    return noise(dtype, rows, width), noise(dtype, rows, width)


def matrix_and_row(dtype: str, rows: int, width: int) -> Inputs:
    return noise(dtype, rows, width), noise(dtype, width)


def table(
    name: str, make_inputs: Callable[..., Inputs], ours: Callable[..., Any], theirs: Any
) -> Table:
    shapes = ("dtype, rows x width", SHAPES)
    return Table.beside_torch(name, name, shapes, make_inputs, ours, theirs)


TABLES = [
    table("add", two_matrices, ops.add, lambda x, y: x + y),
    table("add of a row", matrix_and_row, ops.add, lambda x, y: x + y),
    table("cast to float16", one_matrix, lambda x: ops.cast(x, "float16"), lambda x: x.half()),
    table("gelu", one_matrix, ops.gelu, lambda x: torch.nn.functional.gelu(x)),
]
