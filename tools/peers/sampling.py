import importlib.util
import itertools
from collections.abc import Callable
from typing import Any

import torch

from phi_kernels import ops

from .timing import Inputs, Table

P = 0.9
# None if it is not installed.
flashinfer: Any = importlib.util.find_spec("flashinfer") and importlib.import_module("flashinfer")
_OFFSETS = itertools.count(step=1 << 16)


def make_inputs(rows: int, vocabulary: int) -> Inputs:
    x = (4 * torch.randn(rows, vocabulary, device="cuda")).softmax(-1)
    return x, torch.full((rows,), P, device="cuda")


def with_libphi(x: Any, ps: Any) -> Any:
    return ops.top_p_sampling(x, ps, mode="non-truncated")[1]


def with_torch(x: Any, ps: Any) -> Any:
    """Sort, cut, and search the running total, which unlike multinomial never waits."""
    ranked, order = x.sort(-1, descending=True)
    running = ranked.cumsum(-1)
    last = torch.searchsorted(running, ps[:, None]).clamp(max=x.shape[1] - 1)
    target = running.gather(-1, last) * torch.rand_like(ps[:, None])
    return order.gather(-1, torch.searchsorted(running, target).minimum(last))


def fresh_seeding() -> dict[str, int]:
    """FlashInfer's default generator cannot be read during a capture."""
    return {"seed": 1, "offset": next(_OFFSETS)}


def with_flashinfer(x: Any, ps: Any) -> Any:
    return flashinfer.sampling.top_p_sampling_from_probs(x, ps, **fresh_seeding())


def check(inputs: Inputs, ids: Any) -> None:
    x = inputs[0]
    ahead = x.masked_fill(x <= x.gather(1, ids.long().view(-1, 1)), 0).sum(-1, dtype=torch.float64)
    if not (ahead < P + 1e-4).all():
        raise RuntimeError("a token from outside the nucleus was drawn")


def host_cost_calls() -> dict[str, Callable[[], Any]]:
    """The sampler, beside a PyTorch operator that also has two outputs and one launch."""
    x, ps = make_inputs(1, 1024)
    out, ids, _, _ = ops.top_p_sampling(x, ps)
    return {
        "ops.top_p_sampling(x, ps)": lambda: ops.top_p_sampling(x, ps),
        "torch.max(x, 1, True)": lambda: torch.max(x, 1, True),
        "ops.top_p_sampling(x, ps, out=out, ids=ids)": lambda: ops.top_p_sampling(
            x, ps, out=out, ids=ids
        ),
        "torch.max(x, 1, True, out=(out, ids))": lambda: torch.max(x, 1, True, out=(out, ids)),
    }


TABLES = [
    Table(
        name="top_p_sampling",
        title="top_p_sampling: float32, softmax(4 N(0, 1)), p = 0.9, non-truncated",
        shape_heading="batch x vocabulary",
        shapes=[(rows, 128256) for rows in (1, 8, 64, 256, 1024)] + [(1, 32000), (256, 32000)],
        make_inputs=make_inputs,
        contenders={
            "libphi": with_libphi,
            "FlashInfer": with_flashinfer if flashinfer else None,
            "PyTorch eager": with_torch,
            "torch.compile": torch.compile(with_torch, dynamic=False),
        },
        check=check,
    )
]
TABLES.append(TABLES[0].one_row_behind_a_kernel())
