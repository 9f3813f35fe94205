"""Gives PyTorch the ops as operators, whether it is imported before this package or after."""

import importlib
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ._framework import require_version

if TYPE_CHECKING:
    from ._binding import Op

# Those of _tracing.py, once there is a PyTorch.
is_tracing: Callable[[], bool] = bool
trace: Callable[..., Any]

_waiting: list[tuple[str, "Op"]] = []
_define: Callable[[str, "Op"], None] | None = None


def add_operator(name: str, op: "Op") -> None:
    if _define is None:
        _waiting.append((name, op))
    else:
        _define(name, op)


def _start(torch: ModuleType) -> None:
    global is_tracing, trace, _define
    with suppress(ImportError):  # if it is too old, the first call with its tensors says so
        require_version(torch, 2, 11)
        from . import _operators, _tracing

        is_tracing, trace, _define = _tracing.is_tracing, _tracing.trace, _operators.define
        while _waiting:
            _define(*_waiting.pop())


class _Watcher:
    """Importing PyTorch takes seconds, so this waits for the program to do it."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "torch":
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and spec.loader is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_start(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == "torch":
                    _start(module)

            loader.exec_module = execute_and_start
        return spec


if sys.modules.get("torch") is None:
    sys.meta_path.insert(0, _Watcher())
else:
    _start(importlib.import_module("torch"))
