"""An example's program, which speaks lines of JSON, as a Python object."""

import json
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self


class EngineProcess:
    """Use it in a `with`. If the program fails, it prints why and this exits."""

    def __init__(self, program: Path | str, folder: Path, options: Sequence[str] = ()) -> None:
        self._name = Path(program).name
        self._process = subprocess.Popen(
            [program, folder.absolute(), *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.about = self.read()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def ask(self, batch: Sequence[Any]) -> dict[str, Any]:
        """The first line of the answer."""
        with suppress(BrokenPipeError):  # the read then reports it
            print(json.dumps(batch), file=self._process.stdin, flush=True)
        return self.read()

    def read(self) -> dict[str, Any]:
        assert self._process.stdout is not None
        line = self._process.stdout.readline()
        if not line.endswith("\n"):
            status = self._process.wait()
            raise SystemExit(1 if status == 1 else f"{self._name} stopped with status {status}")
        return dict(json.loads(line))
