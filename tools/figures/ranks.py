"""The estimate of a 70B step on several cards; docs/ops/collectives.md gives its grounds."""

from typing import Any

from .markdown import table

SUMS, ROW_BYTES, LOGIT_BYTES = 161, 2 * 8192, 4 * 128256
LINK_BYTES_PER_MICROSECOND = 450e3
LATENCIES = 5, 15
WORTH_A_STEP = 2 << 20  # as in funcs/rank_exchange.cc


def exchanges(ranks: int, batch: int) -> tuple[int, float]:
    """How many a step has, and the bytes that each rank receives in them."""
    size = batch * ROW_BYTES
    in_parts = size * (ranks - 2) > WORTH_A_STEP
    of_sum = (ranks - 1) * size * (2 / ranks if in_parts else 1)
    return SUMS * (1 + in_parts) + 1, SUMS * of_sum + batch * LOGIT_BYTES * (ranks - 1) / ranks


def estimate(results: dict[str, Any]) -> str:
    rows = []
    for shape, times in results["rows"].items():
        count, received = exchanges(*map(int, shape.split(" x ")))
        kernels, moving = times["libphi"], received / LINK_BYTES_PER_MICROSECOND
        steps = " to ".join(f"{(kernels + moving + count * wait) / 1000:.1f}" for wait in LATENCIES)
        rows.append([shape, f"{kernels / 1000:.1f}", str(count), f"{moving / 1000:.2f}", steps])
    headings = ["Cards x batch", "Kernels", "Exchanges", "Moving bytes", "Estimated step"]
    card = results["setting"].split(",")[0]
    return f"Milliseconds; kernels on an {card}.\n\n{table(headings, rows)}"
