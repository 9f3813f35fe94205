"""A page asks for a block with the lines `<!-- figures: NAME -->` and `<!-- end -->`."""

import json
import re
from pathlib import Path
from typing import Any

from . import bench, decoder, peers, ranks

ROOT = Path(__file__).resolve().parents[2]
MEASUREMENTS = ROOT / "docs" / "figures"
BLOCK = re.compile(r"^(<!-- figures: (.*?) -->\n).*?^(<!-- end -->)$", re.DOTALL | re.MULTILINE)


def load(name: str) -> Any:
    return json.loads((MEASUREMENTS / f"{name}.json").read_text("utf-8"))


def changed_pages() -> dict[Path, str]:
    """The new text of each page whose figures are not the saved ones."""
    blocks = peers.blocks(load("peers")) | bench.blocks(*map(load, ("bench", "portable", "host")))
    blocks |= decoder.blocks(load("bench"))
    blocks["70B estimate"] = ranks.estimate(load("peers")["tables"]["llm_rank"])
    changed = {}
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        old = page.read_text("utf-8")
        new = BLOCK.sub(lambda found: f"{found[1]}\n{blocks[found[2]]}\n\n{found[3]}", old)
        if new != old:
            changed[page] = new
    return changed
