import argparse
import importlib.util
import json

from figures.pages import MEASUREMENTS


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="tools/compare",
        description="Times libphi beside PyTorch, and FlashInfer if it is installed, in one run. "
        "Saves the results in docs/figures/peers.json, which tools/render writes into the manual.",
    )
    parser.add_argument(
        "filters", nargs="*", help="measure only the tables whose names hold one of these"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the sweep's calls")
    options = parser.parse_args()
    for package in ("torch", "safetensors"):
        if importlib.util.find_spec(package) is None:
            raise SystemExit(f"compare: this needs the Python package {package}")

    from .measure import measure

    saved = MEASUREMENTS / "peers.json"
    results = json.loads(saved.read_text("utf-8")) if saved.exists() else {"tables": {}}
    measure(results, options.filters, options.seed)
    saved.write_text(json.dumps(results, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()
