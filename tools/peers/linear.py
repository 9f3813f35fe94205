from typing import Any

from torch.nn import functional

from phi_kernels import ops

from .timing import Inputs, Shape, Table, noise

LAYERS = [(6144, 4096), (4096, 4096), (28672, 4096), (4096, 14336), (3072, 2048), (2048, 8192)]
HEAD = (128256, 4096)


def make_inputs(tokens: int, outputs: int, depth: int) -> Inputs:
    return noise("bfloat16", tokens, depth), noise("bfloat16", outputs, depth).div_(50)


def check(inputs: Inputs, out: Any) -> None:
    """The last outputs, in float64."""
    x, weight = inputs
    expected = x.double() @ weight[-300:].double().T
    error = (out[:, -300:] - expected).norm() / expected.norm()
    if not error < 0.004:
        raise RuntimeError(f"a result is wrong by {error:.2g} of its size")


def table(kind: str, shapes: list[Shape], rest_seconds: float) -> Table:
    contenders = {"libphi": ops.linear, "cuBLAS": functional.linear}
    title = f"linear at {kind} sizes: bfloat16"
    return Table(
        f"linear_{kind}", title, "M x N x K", shapes, make_inputs, contenders, check, rest_seconds
    )


TABLES = [
    table("decode", [(m, *layer) for layer in [*LAYERS, HEAD] for m in (1, 8, 32, 64)], 0),
    table("prefill", [(m, *layer) for layer in LAYERS for m in (128, 512, 4096)], 0.2),
]
