"""A loaded copy of libphi, with one context per device."""

import ctypes as c
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass

from . import _abi


@dataclass(frozen=True, eq=False)
class Device:
    library: "Library"
    type: int
    id: int
    context: int


class _Devices(dict[int, Device]):
    """By id << 8 | type, as the native module asks for them. Each is opened on first use."""

    def __init__(self, library: "Library") -> None:
        self._library = library

    def __missing__(self, key: int) -> Device:
        return self._library.open_device(key)


def _strings(query: Callable[[int], bytes | None]) -> list[str]:
    strings: list[str] = []
    while (text := query(len(strings))) is not None:
        strings.append(text.decode())
    return strings


class Library:
    def __init__(self, api: c.CDLL, number: int) -> None:
        if api.phi_abi_version() != _abi.VERSION:
            raise OSError(f"this package needs C ABI {_abi.VERSION}, not {api.phi_abi_version()}")
        _abi.declare(api)
        self.api = api
        self.devices = _Devices(self)
        self.number = number
        self.current_seed: int | None = None
        self._lock = threading.Lock()

    def address_of(self, function: str) -> int | None:
        return c.cast(getattr(self.api, function), c.c_void_p).value

    def check(self, status: int) -> None:
        if status != 0:
            raise _abi.EXCEPTIONS.get(status, RuntimeError)(os.fsdecode(self.api.phi_last_error()))

    def op_names(self) -> list[str]:
        return _strings(self.api.phi_op_name)

    def registration_errors(self) -> list[str]:
        return _strings(self.api.phi_registration_error)

    def new_context(self, where: _abi.Device) -> Device:
        """It is never destroyed, since the native module's plans go by its address."""
        context = c.c_void_p()
        self.check(self.api.phi_context_create(where, None, c.byref(context)))
        return Device(self, where.type, where.id, context.value or 0)

    def open_device(self, key: int) -> Device:
        with self._lock:
            if key not in self.devices:
                device = self.new_context(_abi.Device(key & 0xFF, key >> 8))
                self._apply_seed(device)
                self.devices[key] = device
            return self.devices[key]

    def seed(self, seed: int | None) -> None:
        with self._lock:
            self.current_seed = seed
            for device in self.devices.values():
                self._apply_seed(device)

    def _apply_seed(self, device: Device) -> None:
        if self.current_seed is not None:
            # Two libraries must not draw the same numbers.
            seed = (self.current_seed + self.number * 0x9E3779B97F4A7C15) % 2**64
            self.check(self.api.phi_context_seed(device.context, seed))

    def open_devices(self) -> list[Device]:
        return list(self.devices.values())

    def take_data_faults(self, device: Device, stream: int) -> int:
        faults = c.c_uint32()
        self.check(self.api.phi_context_take_data_faults(device.context, stream, c.byref(faults)))
        return faults.value
