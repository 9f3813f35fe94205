from typing import Any

import torch

from phi_kernels import ops

from .timing import Inputs, Table

SHAPES = [(ids, experts) for ids in (4096, 65536, 1 << 20) for experts in (8, 256)]


def gates(count: int, experts: int) -> Inputs:
    ids = torch.randint(experts, (count,), device="cuda")
    return ids, torch.bincount(ids, minlength=experts).cumsum(0), torch.tensor([count])


def stable_order(ids: Any, _ends: Any, _length: Any) -> Any:
    return torch.argsort(ids, stable=True)


def our_sort(ids: Any, ends: Any, _length: Any) -> Any:
    counts, offsets, positions, ranks = ops.moe_sort(ids, len(ends))
    return positions, ranks, counts, offsets


def their_sort(ids: Any, ends: Any, _length: Any) -> Any:
    ordered, positions = torch.sort(ids, stable=True)
    offsets = torch.searchsorted(ordered, torch.arange(len(ends) + 1, device=ids.device))
    places = torch.arange(len(ids), device=ids.device)
    return positions, torch.empty_like(ids).scatter(0, positions, places), offsets.diff(), offsets


TABLES = [
    Table.beside_torch(name, f"{name}: int64", ("ids x experts", SHAPES), gates, ours, theirs)
    for name, ours, theirs in (
        ("assign_pos", ops.assign_pos, stable_order),
        ("moe_sort", our_sort, their_sort),
    )
]
