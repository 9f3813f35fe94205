"""Texts from the command line and from a file, and the way that a script ends."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def check_decoded(text: str, name: str) -> None:
    if re.search("[\ud800-\udfff]", text):  # how Python passes on bytes that it cannot decode
        raise ValueError(f"{name} is not valid {sys.getfilesystemencoding()}")


def read_lines(file: Path) -> list[str]:
    try:
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{file}: it is not UTF-8; save it as UTF-8. {error}") from error
    if "\0" in text:
        raise ValueError(f"{file}: it holds NUL characters; save it as plain text in UTF-8")
    return text.removesuffix("\n").split("\n") if text else []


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
