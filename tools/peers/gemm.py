from typing import Any

import torch

from phi_kernels import ops

from .timing import Inputs, Table, matches, noise

PRODUCTS = [
    ("float16", 1, 4096, 4096),
    ("float16", 128, 768, 2304),
    ("float16", 4096, 768, 3072),
    ("float16", 16384, 3072, 768),
    ("bfloat16", 4096, 4096, 4096),
    ("float32", 2048, 1024, 1024),
]


def layer(dtype: str, rows: int, depth: int, columns: int) -> Inputs:
    return (
        noise(dtype, rows, depth),
        noise(dtype, depth, columns) / depth**0.5,
        noise(dtype, columns),
    )


def product_table(name: str, title: str, ours: Any, theirs: Any) -> Table:
    """torch.compile would call the same library as eager PyTorch."""
    contenders = {"libphi": ours, "PyTorch eager": theirs}
    check = matches(theirs, sum_error=1e-6)  # of a float32 sum of a thousand terms
    heading = "dtype, rows x depth x columns"
    return Table(
        name, title, heading, PRODUCTS, layer, contenders, check, rest_seconds=0.3, turns=3
    )


TABLES = [
    product_table("matmul", "matmul", lambda x, w, _: ops.matmul(x, w), lambda x, w, _: x @ w),
    product_table("fc", "fc, with a bias", ops.fc, lambda x, w, bias: torch.addmm(bias, x, w)),
    product_table(
        "fc_gelu",
        "fc, with a bias and the erf form of GELU",
        lambda x, w, bias: ops.fc(x, w, bias, activation_type="gelu"),
        lambda x, w, bias: torch.nn.functional.gelu(torch.addmm(bias, x, w)),
    ),
]
