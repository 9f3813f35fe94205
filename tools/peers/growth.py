"""libphi alone, at a usual size of each family and at ten times the work."""

from collections.abc import Sequence
from dataclasses import replace

from .timing import Shape, Table, label_of, measure_shape

NAME = "tenfold"
REST_SECONDS = 0.5  # so that a case does not inherit the clock that the one before has lowered
# A table's name, then the two shapes.
PAIRS: list[tuple[str, Shape, Shape]] = [
    ("top_p_sampling", (256, 128256), (2560, 128256)),
    ("top_p_sampling", (64, 128256), (64, 1282560)),
    ("sample_logits, k = 50", (256, 128256), (2560, 128256)),
    ("sample_logits, k = 50", (64, 128256), (64, 1282560)),
    ("sample_logits, no k", (64, 128256), (64, 1282560)),
    ("fused_layer_norm", (8192, 4096), (81920, 4096)),
    ("rms_norm", (8192, 4096), (8192, 40960)),
    ("embedding", (64, 512), (640, 512)),
    ("sum", ("float32", "1", 16384, 4096), ("float32", "1", 16384, 40960)),
    ("sum", ("float32", "0", 16384, 4096), ("float32", "0", 163840, 4096)),
    ("assign_pos", (1 << 20, 256), (10 << 20, 256)),
    ("attention_key_bias", (32, 384, 16, 64), (320, 384, 16, 64)),
    ("attention_key_bias", (2, 2048, 8, 128), (2, 6476, 8, 128)),
    ("softmax", ("bfloat16", 8192, 4096), ("bfloat16", 8192, 40960)),
    ("matmul", ("float16", 4096, 768, 3072), ("float16", 40960, 768, 3072)),
    ("gaussian", ("float32", 1 << 26), ("float32", 10 << 26)),
    ("add", ("bfloat16", 8192, 4096), ("bfloat16", 81920, 4096)),
]


def measure(tables: Sequence[Table]) -> list[tuple[str, str, float, str, float]]:
    rows = []
    for name, usual, tenfold in PAIRS:
        table = next(table for table in tables if table.name == name)
        contenders = {"libphi": table.contenders["libphi"]}
        alone = replace(table, contenders=contenders, rest_seconds=REST_SECONDS)
        before, after = (measure_shape(alone, shape)["libphi"] for shape in (usual, tenfold))
        rows.append((name, label_of(usual), before, label_of(tenfold), after))
        print(NAME, *rows[-1], flush=True)
    return rows
