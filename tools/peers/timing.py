"""The method of docs/performance.md, the same for every contender."""

import functools
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import torch

from phi_kernels import ops

TIMED_REPLAYS = 7
BYTES_IN_ALL = 256 << 20

Inputs = Sequence[Any]
Shape = tuple[int | str, ...]  # extents, after any words such as a dtype


@dataclass(frozen=True)
class SelfTimed:
    """A contender in a process of its own. From the inputs, it gives a result and microseconds."""

    measure: Callable[..., tuple[Any, float]]


Contender = Callable[..., Any] | SelfTimed


@dataclass(frozen=True)
class Table:
    """One op at several shapes. A kernel family's module lists its tables in TABLES."""

    name: str
    title: str
    shape_heading: str
    shapes: Sequence[Shape]
    make_inputs: Callable[..., Inputs]  # from a shape's parts
    # The first contender is libphi. None stands for one that is not installed. One that has
    # no kernel for a shape raises NotImplementedError.
    contenders: Mapping[str, Contender | None]
    check: Callable[[Inputs, Any], None]
    # Before each contender, where one's load would otherwise slow the next.
    rest_seconds: float = 0.0
    # Each contender keeps its best, where the card lowers its clock at times even so.
    turns: int = 1
    launches: int = 32  # in the graph
    # Before each call that is checked, where calls overwrite their inputs.
    restore: Callable[[Inputs], None] = lambda _: None
    # From a shape's parts, the bytes that any contender must read. The results then give a limit.
    least_bytes: Callable[..., int] | None = None
    # The time is then what a call adds behind an ordinary kernel, which it cannot overlap.
    is_behind_a_kernel: bool = False

    def one_row_behind_a_kernel(self) -> "Table":
        return replace(
            self,
            name=f"{self.name}, behind a kernel",
            title=f"{self.title}; behind another kernel",
            shapes=[shape for shape in self.shapes if shape[0] == 1],
            is_behind_a_kernel=True,
        )

    def with_peer(self, name: str, peer: Contender | None) -> "Table":
        return replace(self, contenders={**self.contenders, name: peer})

    @staticmethod
    def beside_torch(
        name: str,
        title: str,
        heading_and_shapes: tuple[str, Sequence[Shape]],
        make_inputs: Callable[..., Inputs],
        ours: Callable[..., Any],
        theirs: Callable[..., Any],
    ) -> "Table":
        """Against a PyTorch function, eager and compiled, which is also the reference."""
        contenders: dict[str, Callable[..., Any] | None] = {
            "libphi": ours,
            "PyTorch eager": theirs,
            "torch.compile": torch.compile(theirs, dynamic=False),
        }
        return Table(name, title, *heading_and_shapes, make_inputs, contenders, matches(theirs))


def label_of(shape: Shape) -> str:
    extents = " x ".join(str(part) for part in shape if isinstance(part, int))
    words = [part for part in shape if isinstance(part, str)]
    return ", ".join([*words, extents] if extents else words)


def noise(dtype: str, *extents: int) -> Any:
    return torch.randn(*extents, dtype=getattr(torch, dtype), device="cuda")


def is_real(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and bool(value.is_floating_point())


def matches(reference: Callable[..., Any], sum_error: float = 0.0) -> Callable[[Inputs, Any], None]:
    """A check of the first output, against the reference run in float64."""

    def check(inputs: Inputs, result: Any) -> None:
        expected = reference(*(x.double() if is_real(x) else x for x in inputs))
        result, expected = (r[0] if isinstance(r, tuple) else r for r in (result, expected))
        error = (result.double() - expected).norm() / expected.double().norm()
        if not error <= (4 * torch.finfo(result.dtype).eps + sum_error if is_real(result) else 0):
            raise RuntimeError(f"a result is wrong by {error:.2g} of its size")

    return check


@functools.cache
def capture_stream() -> Any:
    return torch.cuda.Stream()


def microseconds(table: Table, contender: Contender, copies: list[Inputs]) -> float:
    torch.cuda.synchronize()
    time.sleep(table.rest_seconds)
    if isinstance(contender, SelfTimed):
        result, time_taken = contender.measure(*copies[0])
        table.check(copies[0], result)
        return time_taken
    for _ in range(2):  # compiles and warms up
        table.restore(copies[0])
        table.check(copies[0], contender(*copies[0]))
    torch.cuda.empty_cache()
    if table.is_behind_a_kernel:
        return added_microseconds(contender, copies, table.launches)
    return replayed_microseconds(contender, copies, table.launches)


def added_microseconds(call: Callable[..., Any], copies: list[Inputs], launches: int) -> float:
    ordinary = torch.zeros(1 << 14, device="cuda").neg_
    ordinary()
    both = replayed_microseconds(lambda *inputs: (ordinary(), call(*inputs)), copies, launches)
    return both - replayed_microseconds(ordinary, [()], launches)


def replayed_microseconds(call: Callable[..., Any], copies: list[Inputs], launches: int) -> float:
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(capture_stream()):
        graph.capture_begin()
        try:
            for launch in range(launches):
                call(*copies[launch % len(copies)])
        finally:
            graph.capture_end()
    graph.replay()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(TIMED_REPLAYS + 1)]
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    milliseconds = [float(marks[i].elapsed_time(marks[i + 1])) for i in range(TIMED_REPLAYS)]
    return 1000 * statistics.median(milliseconds) / launches


def measure_shape(table: Table, shape: Shape) -> dict[str, float]:
    copies = [table.make_inputs(*shape)]
    size = sum(x.nbytes for x in copies[0] if isinstance(x, torch.Tensor)) or BYTES_IN_ALL
    copies += [
        table.make_inputs(*shape) for _ in range(1, max(2, min(32, -(-BYTES_IN_ALL // size))))
    ]
    torch.compiler.reset()  # or it would soon stop compiling for each shape
    best: dict[str, float] = {}
    for name, contender in [*table.contenders.items()] * table.turns:
        with suppress(NotImplementedError):
            if contender is not None:
                time_taken = round(microseconds(table, contender, copies), 2)
                best[name] = min(best.get(name, time_taken), time_taken)
    return best


def bytes_per_microsecond() -> float:
    """How fast the card reads: the better of two libraries' sums over 4 GiB."""
    x = torch.ones(1 << 16, 1 << 14, device="cuda")
    sums = {"libphi": lambda x: ops.sum(x, [1]), "PyTorch": lambda x: x.sum(1)}
    table = Table("", "", "", [], list, sums, matches(sums["PyTorch"]), launches=4)
    return int(x.nbytes) / min(microseconds(table, add, [(x,)]) for add in sums.values())


def host_microseconds(call: Callable[[], Any]) -> float:
    """In bursts too short to fill the launch queue."""
    bursts = []
    for _ in range(101):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(100):
            call()
        bursts.append((time.perf_counter() - start) * 1e6 / 100)
    return round(statistics.median(bursts), 2)
