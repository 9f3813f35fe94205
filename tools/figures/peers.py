"""Tables from the results of tools/compare."""

import statistics
from typing import Any

from .markdown import number, table

SUMMARISED_ROWS = 20
# For the README: a description, and then a table's name and one of its rows.
HEADLINES = [
    ("A whole decode step, Llama-3.2-1B, batch 1", "llm_decode", "Llama-3.2-1B, 1"),
    ("A whole decode step, Llama-3.2-1B, batch 32", "llm_decode", "Llama-3.2-1B, 32"),
    ("A whole decode step, Llama-3.1-8B, batch 1", "llm_decode", "Llama-3.1-8B, 1"),
    ("A whole decode step, Llama-3.1-8B, batch 32", "llm_decode", "Llama-3.1-8B, 32"),
    (
        "Transformers' compiled `generate`, Llama-3.2-1B, batch 32",
        "transformers",
        "Llama-3.2-1B, 32",
    ),
    ("`quant_linear`, int4, 16 x 28672 x 4096", "quant_int4_decode", "16 x 28672 x 4096"),
    ("An expert layer of Qwen3-30B-A3B, 1 token", "expert_layer", "Qwen3-30B, even, 1"),
    ("An expert layer of Qwen3-30B-A3B, 4096 tokens", "expert_layer", "Qwen3-30B, even, 4096"),
    ("`top_p_sampling`, 1 x 128256", "top_p_sampling", "1 x 128256"),
    ("`top_p_sampling`, 1024 x 128256", "top_p_sampling", "1024 x 128256"),
    ("`sample_logits` with k = 50, 1 x 128256", "sample_logits, k = 50", "1 x 128256"),
    ("`sample_logits` with k = 50, 1024 x 128256", "sample_logits, k = 50", "1024 x 128256"),
    ("Residual and RMS norm, 1 x 4096", "rms_norm", "1 x 4096"),
    ("Residual and RMS norm, 16384 x 4096", "rms_norm", "16384 x 4096"),
    ("`softmax`, bfloat16 512 x 128256", "softmax", "bfloat16, 512 x 128256"),
    ("`sum` of rows, float32 16384 x 4096", "sum", "float32, 1, 16384 x 4096"),
    ("`moe_sort`, 65536 ids among 256 experts", "moe_sort", "65536 x 256"),
    ("Attention with a key mask, 64 x 512 x 12 x 64", "attention_key_bias", "64 x 512 x 12 x 64"),
    ("BERT-base, 1 x 128 tokens", "bert", "1 x 128"),
    ("BERT-base, 32 x 512 tokens", "bert", "32 x 512"),
]


def against_best(times: dict[str, float]) -> tuple[float, str, float]:
    """libphi's time, which comes first, and then the fastest peer and its time."""
    (_, ours), *peers = times.items()
    return ours, *min(peers, key=lambda peer: peer[1])


def comparison(results: dict[str, Any]) -> str:
    rows, ratios, limits = [], [], results.get("limits")
    names = list(dict.fromkeys(name for times in results["rows"].values() for name in times))
    has_peers = len(names) > 1
    for shape, times in results["rows"].items():
        cells = [number(times[name]) if name in times else "" for name in names]
        if has_peers:
            ours, _, best = against_best(times)
            ratios.append(best / ours)
            cells.append(number(ratios[-1]))
        rows.append([shape, *([number(limits[shape])] if limits else []), *cells])
    headings = ["Memory limit"] * bool(limits) + names + ["Best peer / libphi"] * has_peers
    parts = [
        f"## {results['title']}\n\n{results['setting']}.",
        table([results["shape_heading"], *headings], rows),
    ]
    if len(ratios) >= SUMMARISED_ROWS:
        mean = statistics.geometric_mean(ratios)
        parts.append(f"The lowest ratio is {min(ratios):.2f}, and the geometric mean {mean:.2f}.")
    return "\n\n".join(parts)


def growth(results: dict[str, Any]) -> str:
    rows = [
        [name, usual, tenfold, number(before), number(after), f"{after / before:.1f}"]
        for name, usual, before, tenfold, after in results["rows"]
    ]
    headings = ["Op", "Usual shape", "Tenfold shape", "Usual time", "Tenfold time", "Ratio"]
    return f"{results['setting']}.\n\n{table(headings, rows, labels=3)}"


def sweep(results: dict[str, Any]) -> str:
    behind = [
        [kind, shape, number(ours), number(theirs), number(ours / theirs)]
        for kind, shape, ours, theirs in results["behind"]
    ]
    outgrown = [
        [kind, shape, larger, number(before), number(after), f"{after / before:.1f}"]
        for kind, shape, larger, before, after in results["outgrown"]
    ]
    return "\n\n".join(
        [
            f"{results['setting']}; seed {results['seed']}. Over {results['calls']} calls, PyTorch "
            f"takes {results['mean']} times as long, as a geometric mean. "
            f"In these {len(behind)}, libphi is more than 10% behind:",
            table(["Call", "Shape", "libphi", "PyTorch eager", "Ratio"], behind, labels=2),
            f"In these {len(outgrown)}, ten times the work takes more than 12 times as long:",
            table(
                ["Call", "Shape", "Tenfold", "Time", "Tenfold time", "Ratio"], outgrown, labels=3
            ),
        ]
    )


def headlines(tables: dict[str, Any]) -> str:
    rows = []
    for description, name, shape in HEADLINES:
        ours, peer, best = against_best(tables[name]["rows"][shape])
        card = tables[name]["setting"].split()[1].rstrip(",")
        rows.append([description, card, peer, number(best), number(ours), f"{best / ours:.2f}x"])
    return table(["Case", "Card", "Fastest peer", "Its time", "libphi", "Speed-up"], rows, labels=3)


def blocks(results: dict[str, Any]) -> dict[str, str]:
    calls = [[f"`{call}`", number(time)] for call, time in results["host_cost"].items()]
    return {
        "peers": "\n\n".join(map(comparison, results["tables"].values())),
        "tenfold": growth(results["tenfold"]),
        "ordinary calls": sweep(results["sweep"]),
        "headlines": headlines(results["tables"]),
        "host time from Python": table(["Call", "Time"], calls),
    }
