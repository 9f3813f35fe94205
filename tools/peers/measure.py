import importlib.metadata
import importlib.util
from typing import Any

import torch

from . import (
    accelerated,
    attention,
    bert,
    elementwise,
    experts,
    fills,
    gemm,
    growth,
    linear,
    llm,
    llm_rank,
    logits,
    moe,
    norm,
    paged,
    quant_linear,
    reduce,
    rope,
    sampling,
    softmax,
    sweep,
    timing,
)

FAMILIES = [llm, llm_rank, accelerated, linear, quant_linear, experts, paged, rope, sampling]
FAMILIES += [logits, norm, reduce, moe, attention, softmax, gemm, bert, fills, elementwise]


def measure(results: dict[str, Any], filters: list[str], seed: int = 0) -> None:
    """Replaces in `results` the tables whose names contain a filter, or all of them."""
    if not torch.cuda.is_available():
        raise SystemExit("compare: PyTorch finds no GPU")
    tables = [table for family in FAMILIES for table in family.TABLES]
    chosen = [
        table for table in tables if not filters or any(text in table.name for text in filters)
    ]
    wants_growth = not filters or any(text in growth.NAME for text in filters)
    wants_sweep = not filters or any(text in sweep.NAME for text in filters)
    if not chosen and not wants_growth and not wants_sweep:
        names = ", ".join([*(table.name for table in tables), growth.NAME, sweep.NAME])
        raise SystemExit(f"compare: no table matches; they are {names}")

    setting = f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
    if importlib.util.find_spec("flashinfer"):
        setting += f", FlashInfer {importlib.metadata.version('flashinfer-python')}"
    print(setting)
    if sampling.TABLES[0] in chosen:
        calls = sampling.host_cost_calls()
        results["host_cost"] = {name: timing.host_microseconds(calls[name]) for name in calls}
        print(results["host_cost"])

    for table in chosen:
        rows = {}
        for shape in table.shapes:
            label = timing.label_of(shape)
            rows[label] = timing.measure_shape(table, shape)
            print(table.name, label, rows[label], flush=True)
        results["tables"][table.name] = {
            "title": table.title,
            "setting": setting,
            "shape_heading": table.shape_heading,
            "rows": rows,
        }
        if table.least_bytes:
            speed = timing.bytes_per_microsecond()
            results["tables"][table.name]["limits"] = {
                timing.label_of(shape): round(table.least_bytes(*shape) / speed, 2)
                for shape in table.shapes
            }
    if wants_growth:
        results[growth.NAME] = {"setting": setting, "rows": growth.measure(tables)}
    if wants_sweep:
        results[sweep.NAME] = {"setting": setting} | sweep.measure(seed)
