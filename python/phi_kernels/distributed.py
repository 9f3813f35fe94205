"""Groups of ranks, for `all_reduce`, `all_reduce_rms_norm`, `all_gather` and `all_to_all`."""

import ctypes as c
import operator
import threading

from . import _abi
from ._libraries import own as _library
from ._library import Device

__all__ = ["Communicator", "set_communicator", "unique_id"]

_api = _library.api
_COLLECTIVES = ("all_gather", "all_reduce", "all_reduce_rms_norm", "all_to_all")


def _int32(number: int, name: str) -> int:
    """ctypes would silently wrap a larger one."""
    if not 0 <= operator.index(number) < 2**31:
        raise ValueError(f"{name} must be from 0 to 2**31 - 1, but is {number}")
    return operator.index(number)


def unique_id() -> bytes:
    """For `Communicator.create`. One rank makes it, and passes it to the others by any means."""
    buffer = c.create_string_buffer(_abi.UNIQUE_ID_BYTES)
    _library.check(_api.phi_comm_unique_id(buffer))
    return buffer.raw


class Communicator:
    """One rank's end of a group, from `create`, `borrow` or `threads`. It lasts until `close`."""

    def __init__(self, handle: int | None) -> None:
        rank, size, where = c.c_int32(), c.c_int32(), _abi.Device()
        _library.check(_api.phi_comm_describe(handle, *map(c.byref, (rank, size, where))))
        self.rank: int = rank.value
        self.size: int = size.value
        self._handle = handle
        self._device = _library.new_context(where)
        _library.check(_api.phi_context_set_comm(self._device.context, handle))

    @classmethod
    def create(cls, unique_id: bytes, rank: int, size: int, gpu: int) -> "Communicator":
        """A new NCCL communicator. It returns once all the ranks have called it."""
        if len(unique_id) != _abi.UNIQUE_ID_BYTES:
            raise ValueError(f"a unique id has {_abi.UNIQUE_ID_BYTES} bytes, not {len(unique_id)}")
        handle, numbers = c.c_void_p(), (_int32(rank, "rank"), _int32(size, "size"))
        _library.check(
            _api.phi_comm_create(_int32(gpu, "gpu"), bytes(unique_id), *numbers, c.byref(handle))
        )
        return cls(handle.value)

    @classmethod
    def borrow(cls, nccl_comm: int) -> "Communicator":
        """From the address that is an engine's ncclComm_t, which stays the engine's."""
        handle = c.c_void_p()
        _library.check(_api.phi_comm_borrow(operator.index(nccl_comm), c.byref(handle)))
        return cls(handle.value)

    @classmethod
    def threads(cls, size: int) -> list["Communicator"]:
        """So many ranks on the CPU, for a thread each."""
        handles = (c.c_void_p * _int32(size, "size"))()
        _library.check(_api.phi_comm_create_threads(size, handles))
        return [cls(handle) for handle in handles]

    def abort(self) -> None:
        """Ends this rank's waiting, and fails its later calls. One that is borrowed refuses.

        Another thread may call it: with NCCL, while the first waits for its stream, not in a call.
        """
        if self._handle is not None:
            _library.check(_api.phi_comm_abort(self._handle))

    def close(self) -> None:
        """Its calls must have returned, and the graphs that hold them must be gone."""
        _library.check(_api.phi_context_set_comm(self._device.context, None))
        _api.phi_comm_destroy(self._handle)
        self._handle = None


class _Current(threading.local):
    """A collective asks this for its context, where any other op asks the library's devices."""

    communicator: Communicator | None = None

    def __getitem__(self, key: int) -> Device:
        if self.communicator is None or self.communicator._handle is None:
            raise RuntimeError("this thread has no open communicator; call set_communicator")
        device = self.communicator._device
        if key != device.id << 8 | device.type:
            place = f"cuda:{device.id}" if device.type == _abi.CUDA else "the CPU"
            raise ValueError(f"a collective's tensors must be on {place}, like its communicator")
        return device


_current = _Current()


def set_communicator(communicator: Communicator | None) -> None:
    """Chooses the group for this thread's collectives, or none."""
    if not isinstance(communicator, Communicator | None):
        raise TypeError(f"a Communicator is needed, not a {type(communicator).__name__}")
    _current.communicator = communicator
