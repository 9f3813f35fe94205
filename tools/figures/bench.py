"""Tables from the results of phi_bench."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .markdown import number, table

Case = dict[str, Any]


def time(case: Case) -> str:
    return number(case["microseconds"])


def share(case: Case) -> str:
    return f"{case['share_of_copy']:.0%}"


def time_and_share(case: Case) -> str:
    return f"{time(case)} ({share(case)})"


@dataclass(frozen=True)
class Grid:
    """The cases whose names match. The group `column` picks a column, and the others a row."""

    heading: str
    pattern: str
    cell: Callable[[Case], str] = time

    def table(self, cases: list[Case]) -> str:
        rows: dict[str, dict[str, str]] = {}
        for case in cases:
            if match := re.fullmatch(self.pattern, case["name"]):
                groups = enumerate(match.groups(), start=1)
                label = "/".join(g for i, g in groups if g and i != match.re.groupindex["column"])
                rows.setdefault(label, {})[match["column"]] = self.cell(case)
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        if all(map(str.isdigit, columns)):
            columns.sort(key=int)
        lines = [[label, *(row.get(c, "") for c in columns)] for label, row in rows.items()]
        return table([self.heading, *columns], lines)


DTYPE = r"(?P<column>float32|bfloat16)"
GRIDS = {
    "top_p_sampling": Grid(
        "Case", r"top_p_sampling/(\w+/[^/]+)/(?P<column>(?:1|8|64|256|1024)x128256|(?:1|256)x32000)"
    ),
    "vocabularies": Grid(
        "Rows", r"top_p_sampling/float32/peaked/(\d+)x(?P<column>50257|151936|262144)"
    ),
    "sample_logits": Grid("Case", r"sample_logits/(\w+/[^/]+)/(?P<column>\d+)x128256"),
    "short rows": Grid(
        "Case", r"(\w+)/float32/(small[^/]*|n=20)/(?P<column>65536x32|128x256|4096x1024|4096x8192)"
    ),
    "logit ops": Grid(
        "Case", r"(top_logprobs|penalize_logits)/float32/([^/]+)/(?P<column>\d+)x128256"
    ),
    "norms": Grid(
        "Case",
        r"(?P<column>(?:fused_layer|rms|layer)_norm)/(b?float\d+/\d+x\d+)",
        time_and_share,
    ),
    "other norms": Grid(
        "Case",
        r"((?:skip_|fused_emb)\w+|\w+/to-\w+)/(?P<column>b?float16)/(.*)",
        time_and_share,
    ),
    "reductions": Grid("Case", rf"(sum|mean|max|argmax)/{DTYPE}/(.*)", time_and_share),
    "other reductions": Grid(
        "Case", r"(\w+/(?:float64|int32|bool)/\w+)/(?P<column>axes-\d)", time_and_share
    ),
    "segment_mean": Grid("Case", r"segment_mean/(?P<column>\w+)/(.*)", time_and_share),
    "moe": Grid("Case", r"(assign_pos|moe_sort|number_count|cumsum)/(?P<column>\d+)/?(.*)"),
    "attention": Grid("Case", r"flash_attn/(\w+/\w+)/(?P<column>.*)"),
    "products": Grid("Case", r"(matmul|fc)/(?P<column>\w+)/(.*)"),
    "softmax": Grid("Case", rf"softmax/{DTYPE}/(.*)", time_and_share),
    "indexing": Grid("Case", r"(transpose|embedding)/(?P<column>\w+)/(.*)", time_and_share),
    "random": Grid("Case", r"((?:uniform|gaussian)/\w+)/(?P<column>.*)"),
    "elementwise": Grid("Case", rf"(add|multiply|full|scale|gelu)/{DTYPE}/(.*)", time_and_share),
    "cast": Grid("Case", r"cast/(\w+/to-\w+)/(?P<column>.*)", time_and_share),
}

# The cases that peers.md gives, so that each figure stands once.
WITH_PEERS = [
    r"top_p_sampling/float32/non-truncated/.*",
    r"sample_logits/float32/peaked,.*",
    r"top_logprobs/float32/n=20/(1|64|256)x128256",
    r"(fused_layer|rms)_norm/bfloat16/((1|32|16384)x4096|(256|8192)x8192|(4096|32768)x768)",
    r"(fused_layer|rms)_norm/bfloat16/(4096x16384|16384x1001)",
    r"layer_norm/bfloat16/(32768x768|16384x4096)",
    r"fused_embedding_eltwise_layernorm/.*",
    r"sum/(float32|bfloat16)/(\d+|16384x4096|4194304x16|16x4194304|\d+x256x\w+|64x512x2304)/.*",
    r"sum/\w+/16777216x3/axes-1",
    r"(max|argmax)/.*/axes-1",
    r"(assign_pos|moe_sort)/(4096|65536|1048576)/(8|256)-experts",
    r"flash_attn/float16/(?!32x333|32x384x12x26)\w+/\w+-bias",
    r"matmul/.*|fc/float16/\w+(/gelu)?",
    r"softmax/\w+/(32x4096|131072x512|16384x4096|512x128256)/.*",
    r"(uniform|gaussian)/(float32|bfloat16)/2\^(16|28)",
    r"add/\w+/(same-shape|row)/16384x4096|add/bfloat16/(same-shape|row)/32x4096",
    r"gelu/\w+/erf/.*|cast/float32/to-float16/.*",
]

WIDTHS: dict[str, Callable[[int], bool]] = {
    "Multiples of 32, up to 16384": lambda width: width % 32 == 0 and width <= 16384,
    "Larger multiples of 32": lambda width: width % 32 == 0,
    "Other multiples of 8": lambda width: width % 8 == 0,
    "Other widths below 512": lambda width: width < 512,
    "Other widths up to 8193": lambda width: width <= 8193,
    "Larger other widths": lambda _: True,
}


def sweep(cases: list[Case]) -> str:
    """A width belongs to the first kind that it fits."""
    shares: dict[str, dict[str, list[tuple[float, int]]]] = {kind: {} for kind in WIDTHS}
    for case in cases:
        if match := re.fullmatch(r"(\w+)/sweep/.*x(\d+)", case["name"]):
            op, width = match[1], int(match[2])
            kind = next(kind for kind, fits in WIDTHS.items() if fits(width))
            shares[kind].setdefault(op, []).append((case["share_of_copy"], width))
    rows = [
        [kind, *("{:.0%} (at {}) to {:.0%}".format(*min(s), max(s)[0]) for s in ops.values())]
        for kind, ops in shares.items()
    ]
    return table(["Widths", *next(iter(shares.values()))], rows)


def portable_beside(usual: list[Case], portable: list[Case]) -> str:
    times = {case["name"]: case["microseconds"] for case in usual}
    rows = [
        [case["name"], time(case), number(case["microseconds"] / times[case["name"]])]
        for case in portable
    ]
    return table(["Case", "Portable build", "Portable / Hopper"], rows)


def card(bench: dict[str, Any]) -> str:
    return (
        f"The card is one {bench['device']}. A large copy runs on it at "
        f"{bench['copy_gb_per_second']:.0f} GB/s, counting bytes read and bytes written."
    )


def blocks(bench: dict[str, Any], portable: dict[str, Any], host: dict[str, Any]) -> dict[str, str]:
    cases = bench["cases"]
    shown = [case for case in cases if not re.fullmatch("|".join(WITH_PEERS), case["name"])]
    host_rows = [
        ["Launching an empty kernel", number(host["bare_launch"])],
        ["What a C++ handle adds", number(host["cpp_handle"] - host["bare_launch"])],
        ["What the C ABI adds", number(host["c_handle"] - host["bare_launch"])],
    ]
    return {name: grid.table(shown) for name, grid in GRIDS.items()} | {
        "card": card(bench),
        "sweep": sweep(cases),
        "portable": portable_beside(cases, portable["cases"]),
        "host time": table(["Part", "Time"], host_rows),
    }
