"""The package's own copy of libphi, and those that plug-ins bring."""

import ctypes as c
from pathlib import Path

from ._library import Library

own = Library(c.CDLL(str(Path(__file__).with_name("libphi_kernels.so"))), number=0)
loaded = [own]


def behind(plugin: c.CDLL) -> Library:
    """A plug-in is linked to a libphi.so, and registers its ops there rather than in our copy."""
    library = Library(plugin, number=len(loaded))
    for known in loaded:
        if known.address_of("phi_op_call") == library.address_of("phi_op_call"):
            return known
    library.seed(own.current_seed)
    loaded.append(library)
    return library
