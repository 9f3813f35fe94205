import argparse
import importlib.util
import json
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="tools/compare",
        description="Times libphi beside PyTorch, and FlashInfer if it is installed, in one run. "
        "Writes docs/peers.json, the tables in docs/peers.md, and the README's chart.",
    )
    parser.add_argument(
        "filters", nargs="*", help="measure only the tables whose names hold one of these"
    )
    parser.add_argument(
        "--render-only", action="store_true", help="write the docs from docs/peers.json"
    )
    options = parser.parse_args()
    for package in (
        ["matplotlib"] if options.render_only else ["matplotlib", "torch", "safetensors"]
    ):
        if importlib.util.find_spec(package) is None:
            raise SystemExit(f"compare: this needs the Python package {package}")

    saved = DOCS / "peers.json"
    results = json.loads(saved.read_text("utf-8")) if saved.exists() else {"tables": {}}
    if not options.render_only:
        from .measure import measure

        measure(results, options.filters)
        saved.write_text(json.dumps(results, indent=1) + "\n", "utf-8")

    from . import render

    render.write_tables(results, DOCS / "peers.md")
    render.write_chart(results["tables"]["top_p_sampling"], DOCS / "peers.svg")


if __name__ == "__main__":
    main()
