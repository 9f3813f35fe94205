"""libphi's ops, as functions over NumPy arrays, PyTorch tensors and other DLPack arrays.

Arguments go by position or by keyword, and None is an absent input. One output comes back alone;
several come as a tuple, with None for those that the call does not produce.
"""

from typing import Any as _Any

from . import _binding, _libraries, _pytorch
from ._library import Library as _Library

__all__: list[str] = []


def _add_ops_of(library: _Library) -> None:
    for registered in library.op_names():
        if registered in __all__:
            continue
        op = _binding.Op(library, registered)
        for name in (op.schema.name, *op.schema.aliases):
            if name not in __all__:
                globals()[name] = op.function
                __all__.append(name)
                _pytorch.add_operator(name, op)


def __getattr__(name: str) -> _Any:
    raise AttributeError(f'no op is named "{name}"; the ops are {", ".join(sorted(__all__))}')


_add_ops_of(_libraries.own)
