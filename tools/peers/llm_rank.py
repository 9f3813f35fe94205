"""One rank's share of Llama-3.1-70B, run as a model of its own, and so with no collectives."""

from typing import Any

from . import llm, paged
from .timing import Inputs, SelfTimed, Table

LAYERS, WIDTH, INNER, HEADS, KEY_HEADS, HEAD_SIZE = 80, 8192, 28672, 64, 8, 128
FEW, MORE = 4, 12  # layers that are run, since half of the model would fill the card


def in_libphi(ranks: int, count: int) -> tuple[Any, float]:
    share = {
        "vocab_size": llm.WORDS // ranks,
        "num_attention_heads": HEADS // ranks,
        "num_key_value_heads": KEY_HEADS // ranks,
        "head_dim": HEAD_SIZE,
    }
    (_, few), (tokens, more) = (
        llm.in_engine(
            llm.engine_config(llm.Shapes(layers, WIDTH, INNER // ranks)) | share,
            paged.Setting((llm.CONTEXT,) * count, 1),
        )
        for layers in (FEW, MORE)
    )
    return tokens, more + (more - few) / (MORE - FEW) * (LAYERS - MORE)


def check(inputs: Inputs, tokens: Any) -> None:
    ranks, count = inputs
    if tokens.numel() != count or not ((tokens >= 0) & (tokens < llm.WORDS // ranks)).all():
        raise RuntimeError(f"a step gave {tokens}")


TABLES = [
    Table(
        "llm_rank",
        f"One rank's kernels in a decode step of Llama-3.1-70B, from {FEW} and {MORE} layers",
        "ranks x batch",
        [(ranks, count) for ranks in (2, 4, 8) for count in (1, 32)],
        lambda ranks, count: (ranks, count),
        {"libphi": SelfTimed(in_libphi)},
        check,
    )
]
