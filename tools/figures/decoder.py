"""Tables for the ops of an LLM step."""

from typing import Any

from .bench import Case, Grid, time
from .markdown import number


def time_and_added(case: Case) -> str:
    added = case.get("added_microseconds")
    return time(case) if added is None else f"{time(case)} ({number(added)})"


# The patterns leave out what peers.md gives, so that each figure stands once.
GRIDS = {
    "linear": Grid(
        "N x K", r"linear/(?!6144x4096/(?:1|4096)$)(.*)/(?P<column>\d+)", time_and_added
    ),
    "quant_linear": Grid(
        "Weights, N x K",
        r"quant_linear/(?!(?:int4,128|both_e4m3)/6144x4096/(?:1|4096)$)(.*)/(?P<column>\d+)",
        time_and_added,
    ),
    "dynamic_quant": Grid("K", r"dynamic_quant/(.*)/(?P<column>\d+)", time_and_added),
    "grouped_linear": Grid("Weights", r"grouped_linear/(.*)/(?P<column>\d+)"),
    "gate and combine": Grid("Case", r"(moe_(?:gate|combine)/.*)/(?P<column>\d+)", time_and_added),
    "paged batches": Grid(
        "Batch x keys",
        r"paged_attention/(?P<column>\w+)/"
        r"(1x1100|5x7001|37x1500|256x100|1x3001|.*q4|.*q64|.*\+1x2048|.*\+.*q512)",
        time_and_added,
    ),
    "paged options": Grid(
        "Option", r"paged_attention/(?!decode,e4m3)(?P<column>\w+),(.*)/(?:64x4096|1x2048)"
    ),
    "rope": Grid("Case", r"rope_cache_append/(.*)/(?P<column>\d+)", time_and_added),
}


def blocks(results: dict[str, Any]) -> dict[str, str]:
    return {name: grid.table(results["cases"]) for name, grid in GRIDS.items()}
