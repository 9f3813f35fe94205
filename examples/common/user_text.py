"""Texts from the command line, a file or standard input, and the way that a script ends."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


def check_decoded(text: str, name: str) -> None:
    if re.search("[\ud800-\udfff]", text):  # how Python passes on bytes that it cannot decode
        raise ValueError(f"{name} is not valid {sys.getfilesystemencoding()}")


def _lines(stream: IO[bytes], name: object) -> Iterator[str]:
    try:
        for line in io.TextIOWrapper(stream, "utf-8-sig"):
            if "\0" in line:
                raise ValueError(f"{name}: it holds NUL characters; save it as plain text in UTF-8")
            yield line.removesuffix("\n")
    except UnicodeDecodeError as error:
        raise ValueError(f"{name}: it is not UTF-8; save it as UTF-8. {error}") from error


def read_lines(file: Path) -> list[str]:
    return list(_lines(file.open("rb"), file))


def typed_lines(prompt: str) -> Iterator[str]:
    """Standard input's. A terminal gets the prompt before each."""
    shown = prompt if sys.stdin.isatty() else ""
    print(shown, end="", file=sys.stderr, flush=True)
    for line in _lines(sys.stdin.buffer, "standard input"):
        yield line
        print(shown, end="", file=sys.stderr, flush=True)


@contextmanager
def plain_errors(script: str, usual_file: Path | None = None) -> Iterator[None]:
    """Bad input ends the script with one line, and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that lack a character
    try:
        yield
    except BrokenPipeError:
        sys.stderr.close()  # the reader has seen enough
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except OSError as error:
        raise SystemExit(f"{script}: {error.filename or usual_file}: {error.strerror}") from error
    except ValueError as error:
        raise SystemExit(f"{script}: {error}") from error
