from typing import Any

def call(bound_op: int, device: object, /, *arguments: object) -> Any: ...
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
