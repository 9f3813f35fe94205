"""libphi's inference kernels for NumPy, PyTorch and other DLPack arrays. See `phi_kernels.ops`."""

import ctypes
import enum
import operator
import os

from . import _frameworks, _libraries, distributed, functional, ops
from ._tensor import Tensor

__all__ = [
    "DataFault",
    "Tensor",
    "distributed",
    "functional",
    "load_plugin",
    "manual_seed",
    "ops",
    "take_data_faults",
]
__version__: str = _libraries.own.api.phi_version().decode()


class DataFault(enum.IntFlag):
    """Kinds of data that a kernel could not use, and replaced with its documented stand-in."""

    SAMPLING_ROW = 1
    EMBEDDING_ID = 2
    SEQUENCE_OFFSETS = 4
    CACHE_INDEX = 8
    POSITION = 16
    QUANTIZATION = 32
    ROUTING = 64


def manual_seed(seed: int) -> None:
    """Restarts the generator of every device, and the graphs that were captured with it."""
    for library in _libraries.loaded:
        library.seed(operator.index(seed))


def take_data_faults() -> DataFault:
    """Returns and clears the faults of every device in use.

    On a GPU it waits for PyTorch's current stream, or else the default stream, and reports what has
    run by then.
    """
    faults = 0
    for library in _libraries.loaded:
        for device in library.open_devices():
            faults |= library.take_data_faults(device, _frameworks.current_stream(device))
    return DataFault(faults)


_refusals: dict[str, list[str]] = {}


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Loads a shared library, and adds the new ops that it registers to `ops`.

    If the registry refuses some of them, this raises RuntimeError; the others are still added.
    """
    resolved = os.path.realpath(path)
    known = {library: len(library.registration_errors()) for library in _libraries.loaded}
    plugin = ctypes.CDLL(resolved)
    if not hasattr(plugin, "phi_abi_version"):
        raise OSError(f"{resolved} is not a plug-in: it is not linked to libphi")
    library = _libraries.behind(plugin)
    ops._add_ops_of(library)
    refused = _refusals.setdefault(resolved, library.registration_errors()[known.get(library, 0) :])
    if refused:
        raise RuntimeError("\n  ".join([f"the registry refused part of {resolved}:", *refused]))
