"""phi/c_api.h, as far as this package uses it through ctypes."""

import ctypes as c

VERSION = 1
UNIQUE_ID_BYTES = 128
CPU, CUDA, CUDA_MANAGED = 1, 2, 13
OPTIONAL, LIST, MAY_BE_ON_HOST, IN_PLACE, OR_FLOAT32, OR_INT64 = 1, 2, 4, 8, 16, 32
BOOL, INT, REAL, STRING, _DTYPE, VALUE_LIST = range(1, 7)
EXCEPTIONS: dict[int, type[Exception]] = {
    1: ValueError,
    2: ValueError,
    3: ValueError,
    5: MemoryError,
    9: NotImplementedError,
}


class Device(c.Structure):
    _fields_ = (("type", c.c_int32), ("id", c.c_int32))


class _List(c.Structure):
    _fields_ = (("items", c.c_void_p), ("count", c.c_size_t))


class _Payload(c.Union):
    _fields_ = (
        ("integer", c.c_int64),
        ("real", c.c_double),
        ("string", c.c_char_p),
        ("list", _List),
    )


class Value(c.Structure):
    _fields_ = (("kind", c.c_int), ("payload", _Payload))

    def to_python(self) -> object:
        if self.kind == VALUE_LIST:
            items = c.cast(self.payload.list.items, c.POINTER(Value))
            return tuple(items[i].to_python() for i in range(self.payload.list.count))
        if self.kind == STRING:
            return self.payload.string.decode()
        numbers = {
            BOOL: bool(self.payload.integer),
            INT: self.payload.integer,
            REAL: self.payload.real,
        }
        return numbers.get(self.kind)


class Argument(c.Structure):
    _fields_ = (
        *((name, c.c_char_p) for name in ("name", "doc", "type", "may_alias")),
        ("flags", c.c_uint32),
        ("default_value", Value),
    )


class Schema(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("doc", c.c_char_p),
        ("aliases", c.POINTER(c.c_char_p)),
        ("alias_count", c.c_size_t),
        ("inputs", c.POINTER(Argument)),
        ("input_count", c.c_size_t),
        ("attributes", c.POINTER(Argument)),
        ("attribute_count", c.c_size_t),
        ("outputs", c.POINTER(Argument)),
        ("output_count", c.c_size_t),
        ("uses_workspace", c.c_int32),
    )


_POINTER = c.c_void_p
_STATUS = c.c_int
_SIGNATURES: dict[str, tuple[object, ...]] = {
    "phi_version": (c.c_char_p,),
    "phi_last_error": (c.c_char_p,),
    "phi_context_create": (_STATUS, Device, _POINTER, _POINTER),
    "phi_context_seed": (_STATUS, _POINTER, c.c_uint64),
    "phi_context_take_data_faults": (_STATUS, _POINTER, _POINTER, _POINTER),
    "phi_block_allocate": (_STATUS, _POINTER, _POINTER, c.c_size_t, _POINTER),
    "phi_block_data": (_POINTER, _POINTER),
    "phi_block_release": (None, _POINTER),
    "phi_comm_unique_id": (_STATUS, c.c_char_p),
    "phi_comm_create": (_STATUS, c.c_int32, c.c_char_p, c.c_int32, c.c_int32, _POINTER),
    "phi_comm_borrow": (_STATUS, _POINTER, _POINTER),
    "phi_comm_create_threads": (_STATUS, c.c_int32, _POINTER),
    "phi_comm_destroy": (None, _POINTER),
    "phi_comm_describe": (_STATUS, _POINTER, _POINTER, _POINTER, _POINTER),
    "phi_comm_abort": (_STATUS, _POINTER),
    "phi_context_set_comm": (_STATUS, _POINTER, _POINTER),
    "phi_op_name": (c.c_char_p, c.c_size_t),
    "phi_op_find": (_STATUS, c.c_char_p, _POINTER),
    "phi_op_schema": (c.POINTER(Schema), _POINTER),
    "phi_registration_error": (c.c_char_p, c.c_size_t),
}


def declare(library: c.CDLL) -> None:
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype = result
        function.argtypes = parameters
