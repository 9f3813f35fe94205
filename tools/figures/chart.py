"""The README's chart: a decode step beside its peers and the memory limit."""

from pathlib import Path
from typing import Any

from matplotlib import pyplot, rc_context

COLOURS = {"libphi": "#1a66c2", "cuBLAS + FlashInfer": "#e08a1e", "torch.compile": "#707070"}


def write_chart(table: dict[str, Any], path: Path) -> None:
    rows = table["rows"]
    # With these settings the same results give the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "libphi"}):
        figure, panels = pyplot.subplots(1, len(rows), figsize=(9, 3.4), layout="constrained")
        legend = {}
        for axes, (shape, times) in zip(panels, rows.items(), strict=True):
            for place, (name, time) in enumerate(times.items()):
                legend[name] = axes.bar(place, time, color=COLOURS[name])
                axes.bar_label(legend[name], fmt="%.0f", fontsize=8)
            limit = axes.axhline(table["limits"][shape], color="black", linestyle="--")
            axes.set(xticks=[], xlim=(-0.6, len(COLOURS) - 0.4))
            axes.set_xlabel(shape.replace(", ", ", batch "))
            axes.spines[["top", "right"]].set_visible(False)
        legend["memory limit"] = limit
        panels[0].set_ylabel("microseconds (lower is better)")
        figure.suptitle(f"{table['title']}\n{table['setting']}", fontsize=10)
        figure.legend(
            legend.values(), legend, loc="outside lower center", ncols=len(legend), frameon=False
        )
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
