import torch

from phi_kernels import ops

from .elementwise import one_matrix
from .timing import Table

MATRICES = ((32, 4096), (1 << 17, 512), (16384, 4096), (512, 128256))
SHAPES = [(dtype, *matrix) for dtype in ("float32", "bfloat16") for matrix in MATRICES]

TABLES = [
    Table.beside_torch(
        "softmax",
        "softmax",
        ("dtype, rows x width", SHAPES),
        one_matrix,
        ops.softmax,
        lambda x: torch.softmax(x, -1),
    ),
]
