"""Writes the results into the docs: the tables, and the README's chart."""

import re
import statistics
from pathlib import Path
from typing import Any

from matplotlib import pyplot, rc_context

BEGIN, END = "<!-- tools/compare writes from here -->", "<!-- to here -->"
SUMMARISED_ROWS = 20
COLOURS = {
    "libphi": "#1a66c2",
    "FlashInfer": "#e08a1e",
    "PyTorch eager": "#b5b5b5",
    "torch.compile": "#707070",
}


def markdown_table(table: dict[str, Any]) -> str:
    names = list(next(iter(table["rows"].values())))
    lines = [
        f"## {table['title']}\n\n{table['setting']}.\n",
        f"| {table['shape_heading']} | {' | '.join(names)} | Best peer / libphi |",
        "|---|" + "--:|" * (len(names) + 1),
    ]
    ratios = []
    for shape, times in table["rows"].items():
        ours, *peers = times.values()
        cells = " | ".join(f"{n:.{2 if n < 10 else 1}f}" for n in (ours, *peers, min(peers) / ours))
        lines.append(f"| {shape} | {cells} |")
        ratios.append(min(peers) / ours)
    if len(ratios) >= SUMMARISED_ROWS:
        mean = statistics.geometric_mean(ratios)
        lines.append(f"\nThe lowest ratio is {min(ratios):.2f}, and the geometric mean {mean:.2f}.")
    return "\n".join(lines)


def growth_table(table: dict[str, Any]) -> str:
    lines = [
        f"## libphi at ten times the work\n\n{table['setting']}.\n",
        "| Op | Usual shape | us | Tenfold shape | us | Ratio |",
        "|---|---|--:|---|--:|--:|",
    ]
    for name, usual, before, tenfold, after in table["rows"]:
        lines.append(
            f"| {name} | {usual} | {before:.1f} | {tenfold} | {after:.1f} | {after / before:.1f} |"
        )
    return "\n".join(lines)


def write_tables(results: dict[str, Any], page: Path) -> None:
    parts = [markdown_table(table) for table in results["tables"].values()]
    if "tenfold" in results:
        parts.append(growth_table(results["tenfold"]))
    host_lines = [f"| `{call}` | {time:.1f} |" for call, time in results["host_cost"].items()]
    parts.append(
        "\n".join(
            ["## Host time of a call from Python\n", "| Call | us |", "|---|--:|", *host_lines]
        )
    )
    block = "\n\n".join([BEGIN, *parts, END])
    text, count = re.subn(f"{BEGIN}.*{END}", lambda _: block, page.read_text("utf-8"), flags=re.S)
    if count != 1:
        raise SystemExit(f"compare: {page} has lost the lines {BEGIN} and {END}")
    page.write_text(text, "utf-8")


def short_label(time: float) -> str:
    if time >= 1000:
        return f"{time / 1000:.2g}k"
    return f"{time:.1f}" if time < 10 else f"{time:.0f}"


def write_chart(table: dict[str, Any], path: Path) -> None:
    rows = table["rows"]
    names = list(next(iter(rows.values())))
    width = 0.84 / len(names)
    # With these settings the same results give the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "libphi"}):
        figure, axes = pyplot.subplots(figsize=(9, 3.6), layout="constrained")
        for i, name in enumerate(names):
            places = [row + (i - (len(names) - 1) / 2) * width for row in range(len(rows))]
            bars = axes.bar(
                places,
                [times[name] for times in rows.values()],
                width,
                label=name,
                color=COLOURS.get(name),
            )
            axes.bar_label(bars, fmt=short_label, fontsize=6.5)
        axes.set_xticks(range(len(rows)), list(rows))
        axes.set(
            yscale="log", xlabel=table["shape_heading"], ylabel="microseconds (lower is better)"
        )
        axes.set_ylim(bottom=1)
        axes.set_title(f"{table['title']}\n{table['setting']}", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize=8, loc="upper left", ncols=2)
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
