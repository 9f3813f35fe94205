"""libphi's ops, as functions over NumPy arrays, PyTorch tensors and other DLPack arrays.

Arguments go by position or by keyword, and None is an absent input. One output comes back alone;
several come as a tuple, with None for those that the call does not produce.
"""

from typing import Any as _Any

from . import _binding, _libraries
from ._library import Library as _Library

__all__: list[str] = []


def _add_ops_of(library: _Library) -> None:
    for registered in library.op_names():
        for name, function in _binding.bind(library, registered).items():
            if name not in __all__:
                globals()[name] = function
                __all__.append(name)


def __getattr__(name: str) -> _Any:
    raise AttributeError(f'no op is named "{name}"; the ops are {", ".join(sorted(__all__))}')


_add_ops_of(_libraries.own)
