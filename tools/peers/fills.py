"""The random family. Its module cannot be called random, which is Python's."""

from typing import Any

import torch

from phi_kernels import ops

from .timing import Inputs, Table


def make_inputs(dtype: str, count: int) -> Inputs:
    return (torch.empty(count, dtype=getattr(torch, dtype), device="cuda"),)


def table(name: str, variance: float, ours: Any, theirs: Any) -> Table:
    def check(_: Inputs, values: Any) -> None:
        measured, mean = torch.var_mean(values.float())
        if not (abs(mean) < 0.02 and abs(measured / variance - 1) < 0.03):
            raise RuntimeError(f"{name} gave a mean of {mean} and a variance of {measured}")

    return Table(
        name=name,
        title=f"{name}, filling a tensor in place",
        shape_heading="dtype, elements",
        shapes=[(dtype, 1 << power) for dtype in ("float32", "bfloat16") for power in (16, 28)],
        make_inputs=make_inputs,
        contenders={"libphi": ours, "PyTorch eager": theirs},
        check=check,
    )


TABLES = [
    table("uniform", 1 / 3, ops.uniform_inplace, lambda x: x.uniform_(-1, 1)),
    table("gaussian", 1, ops.gaussian_inplace, torch.Tensor.normal_),
]
