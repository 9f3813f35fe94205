from typing import Any

import torch

from phi_kernels import ops

from .sampling import flashinfer, fresh_seeding, with_torch
from .timing import Inputs, Table

TEMPERATURE, P = 0.8, 0.9
N = 20  # of top_logprobs


def table(k: int) -> Table:
    """k is 0 for none."""

    def make_inputs(rows: int, vocabulary: int) -> Inputs:
        settings = [torch.full((rows,), value, device="cuda") for value in (TEMPERATURE, k, P)]
        settings[1] = settings[1].int()
        return 4 * torch.randn(rows, vocabulary, device="cuda"), *settings

    def in_torch(logits: Any, temperature: Any, _: Any, ps: Any) -> Any:
        if not k:
            return with_torch((logits / temperature[:, None]).softmax(-1), ps)
        top, ids = logits.topk(k)
        return ids.gather(-1, with_torch((top / temperature[:, None]).softmax(-1), ps))

    def in_flashinfer(logits: Any, temperature: Any, _: Any, ps: Any) -> Any:
        top, ids = flashinfer.top_k(logits, k) if k else (logits, None)
        x = flashinfer.sampling.softmax(top, temperature)
        drawn = flashinfer.sampling.top_p_sampling_from_probs(x, ps, **fresh_seeding())
        return drawn if ids is None else ids.gather(-1, drawn.long()[:, None])

    def jointly(logits: Any, temperature: Any, ks: Any, ps: Any) -> Any:
        x = flashinfer.sampling.softmax(logits, temperature)
        return flashinfer.sampling.top_k_top_p_sampling_from_probs(
            x, ks, ps, filter_apply_order="joint", **fresh_seeding()
        )

    def check(inputs: Inputs, ids: Any) -> None:
        """By the wider nucleus of the joint order."""
        logits = inputs[0]
        is_ahead = logits > logits.gather(1, ids.long().view(-1, 1))
        mass = ((logits.double() / TEMPERATURE).softmax(-1) * is_ahead).sum(-1)
        if not (mass < P + 1e-4).all() or (k and is_ahead.sum(-1).max() >= k):
            raise RuntimeError("a token from outside the kept set was drawn")

    return Table(
        name=f"sample_logits, k = {k}" if k else "sample_logits, no k",
        title=f"sample_logits: float32, 4 N(0, 1), temperature {TEMPERATURE}, "
        f"{f'k = {k}' if k else 'no k'}, p = {P}; only libphi also gives log-probabilities",
        shape_heading="batch x vocabulary",
        shapes=[(rows, 128256) for rows in (1, 8, 64, 256, 1024)],
        make_inputs=make_inputs,
        contenders={
            "libphi": lambda *inputs: ops.sample_logits(*inputs)[0],
            "FlashInfer": in_flashinfer if flashinfer else None,
            "FlashInfer, joint k and p": jointly if flashinfer and k else None,
            "PyTorch eager": in_torch,
        },
        check=check,
    )


def top_in_torch(logits: Any) -> Any:
    return tuple(logits.log_softmax(-1).topk(N))


def top_in_flashinfer(logits: Any) -> Any:
    top, ids = flashinfer.top_k(logits, N, sorted=True)
    return top - logits.logsumexp(-1, keepdim=True), ids


TABLES = [each for t in (table(50), table(0)) for each in (t, t.one_row_behind_a_kernel())]
TABLES.append(
    Table.beside_torch(
        "top_logprobs",
        f"top_logprobs: float32, 4 N(0, 1), n = {N}",
        ("batch x vocabulary", [(rows, 128256) for rows in (1, 64, 256)]),
        lambda *shape: [4 * torch.randn(shape, device="cuda")],
        lambda logits: ops.top_logprobs(logits, N),
        top_in_torch,
    ).with_peer("FlashInfer", top_in_flashinfer if flashinfer else None)
)
