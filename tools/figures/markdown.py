from collections.abc import Iterable, Sequence


def number(value: float) -> str:
    return f"{value:.{2 if value < 10 else 1}f}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """The first `labels` columns hold words, and the others numbers."""
    head, *body = (f"| {' | '.join(cells)} |" for cells in (headings, *rows))
    return "\n".join([head, "|" + "---|" * labels + "--:|" * (len(headings) - labels), *body])
