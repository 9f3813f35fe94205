import ctypes as c
import math
import weakref

from . import _dtypes, _native
from ._library import Device


class Tensor:
    """A result in libphi's own memory, for array libraries that it does not know.

    Take it over with that library's from_dlpack, which makes no copy.
    """

    def __init__(self, shape: tuple[int, ...], dtype: int, device: Device) -> None:
        api, block = device.library.api, c.c_void_p()
        size = math.prod(shape) * _dtypes.size_of(dtype)
        device.library.check(api.phi_block_allocate(device.context, None, size, c.byref(block)))
        weakref.finalize(self, api.phi_block_release, block).atexit = False
        self._address = api.phi_block_data(block) or 0
        self._dtype = dtype
        self._device = (device.type, device.id)
        self.shape = shape
        self.dtype = _dtypes.NAMES[dtype]

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device

    def __dlpack__(
        self,
        *,
        stream: object = None,  # any will do: the call that made this tensor waited for it
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self._device):
            raise BufferError("a phi_kernels.Tensor can be shared, but not copied")
        versioned = max_version is not None and max_version[0] >= 1
        return _native.export(
            self, self._address, *self._device, self._dtype, self.shape, versioned
        )

    def __repr__(self) -> str:
        return f"phi_kernels.Tensor(shape={self.shape}, dtype={self.dtype})"
