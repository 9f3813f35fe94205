import argparse

from . import pages


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="tools/render",
        description="Writes the manual's tables from the measurements in docs/figures.",
    )
    parser.add_argument("--chart", action="store_true", help="also draw the README's chart")
    options = parser.parse_args()
    for page, text in pages.changed_pages().items():
        page.write_text(text, "utf-8")
        print("wrote", page.relative_to(pages.ROOT))
    if options.chart:
        from .chart import write_chart  # the only part that needs matplotlib

        table = pages.load("peers")["tables"]["llm_decode"]
        write_chart(table, pages.MEASUREMENTS / "peers.svg")


if __name__ == "__main__":
    main()
