"""The README's chart."""

from pathlib import Path
from typing import Any

from matplotlib import pyplot, rc_context

COLOURS = {
    "libphi": "#1a66c2",
    "FlashInfer": "#e08a1e",
    "PyTorch eager": "#b5b5b5",
    "torch.compile": "#707070",
}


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
