"""Seeded, ordinary calls. It lists those behind eager PyTorch, or that outgrow their work."""

import math
import random
import statistics
from collections.abc import Callable
from typing import Any

import torch

from .sweep_calls import KINDS, Kind
from .timing import BYTES_IN_ALL, Inputs, label_of, replayed_microseconds

NAME = "sweep"
CALLS_OF_EACH_KIND = 7
LAUNCHES = 16
BEHIND = 1.1
# For ten times the work. Inputs take turns, so that no size is flattered by L2.
MOST_GROWTH = 12


def copies_of(kind: Kind, dtype: str, extents: tuple[int, ...]) -> list[Inputs]:
    first = kind.make_inputs(dtype, *extents)
    size = sum(x.nbytes for x in first if isinstance(x, torch.Tensor))
    count = min(LAUNCHES, -(-BYTES_IN_ALL // size))
    return [first, *(kind.make_inputs(dtype, *extents) for _ in range(1, count))]


def microseconds(call: Callable[..., Any], copies: list[Inputs]) -> float:
    call(*copies[0])
    return round(replayed_microseconds(call, copies, max(len(copies), 2)), 2)


def check(kind: Kind, inputs: Inputs) -> None:
    ours, theirs = (kind.summary(call(*inputs)) for call in (kind.ours, kind.theirs))
    if ours.shape != theirs.shape or not (ours - theirs).norm() <= 0.01 * theirs.norm():
        raise RuntimeError(f"{kind.name} disagrees with PyTorch")


def measure(seed: int) -> dict[str, Any]:
    chance = random.Random(seed)
    ratios, behind, outgrown = [], [], []
    for kind in KINDS:
        for turn in range(CALLS_OF_EACH_KIND):
            dtype, extents = kind.draw(chance)
            label = [kind.name, label_of((dtype, *extents))]
            copies = copies_of(kind, dtype, extents)
            check(kind, copies[0])
            ours, theirs = (microseconds(call, copies) for call in (kind.ours, kind.theirs))
            ratios.append(ours / theirs)
            if ratios[-1] > BEHIND:
                behind.append([*label, ours, theirs])
                print(NAME, "behind:", *behind[-1], flush=True)

            # The calls of a kind take its dimensions in turn.
            axis = turn % (len(extents) - kind.fixed)
            larger = (*extents[:axis], 10 * extents[axis], *extents[axis + 1 :])
            if math.prod(larger) > 4 * kind.most_work:
                continue
            after = microseconds(kind.ours, copies_of(kind, dtype, larger))
            if after > MOST_GROWTH * ours:
                outgrown.append([*label, label_of(larger), ours, after])
                print(NAME, "outgrown:", *outgrown[-1], flush=True)
        torch.cuda.empty_cache()  # each graph had a pool of its own
    mean = round(1 / statistics.geometric_mean(ratios), 2)
    return {
        "seed": seed,
        "calls": len(ratios),
        "mean": mean,
        "behind": behind,
        "outgrown": outgrown,
    }
