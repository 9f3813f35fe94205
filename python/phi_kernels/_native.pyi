from typing import Any, TypeAlias

def call(bound_op: int, device: object, dtype: object, /, *arguments: object) -> Any: ...
def export(
    owner: object,
    address: int,
    device_type: int,
    device_id: int,
    dtype: int,
    shape: tuple[int, ...],
    versioned: bool,
    /,
) -> object: ...

Shapes: TypeAlias = tuple[tuple[int, tuple[int, ...]] | None, ...]

def shapes(op: int, inputs: tuple[object, ...], attributes: tuple[object, ...], /) -> Shapes: ...
