"""examples/llm beside the same step on other libraries, from token ids to sampled token ids.

Weights are random, and each contender has its own, so results are checked only for being tokens.
"""

import functools
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from engine_process import EngineProcess
from torch.nn import functional

import phi_kernels

from . import paged, rope, sampling
from .sampling import flashinfer
from .timing import Inputs, SelfTimed, Table, noise

PROGRAM = Path(phi_kernels.__file__).parents[2] / "bin/llm"
WORDS, HEADS, KEY_HEADS, EPSILON, CONTEXT = 128256, 32, 8, 1e-5, 1024


@dataclass(frozen=True)
class Shapes:
    layers: int
    width: int
    inner: int


MODELS = {"Llama-3.2-1B": Shapes(16, 2048, 8192), "Llama-3.1-8B": Shapes(32, 4096, 14336)}


@functools.lru_cache(maxsize=1)
def weights(m: Shapes) -> tuple[list[Any], list[list[Any]]]:
    """The embeddings, last norm and head, and then each layer's."""

    def tensor(*shape: int) -> Any:
        return noise("bfloat16", *shape).div_(50).add_(len(shape) == 1)

    qkv = m.width // HEADS * (HEADS + 2 * KEY_HEADS)
    layer = [
        (m.width,),
        (qkv, m.width),
        (m.width, m.width),
        (m.width,),
        (2 * m.inner, m.width),
        (m.width, m.inner),
    ]
    ends = [tensor(WORDS, m.width), tensor(m.width), tensor(WORDS, m.width)]
    return ends, [[tensor(*shape) for shape in layer] for _ in range(m.layers)]


class Step:
    """A step's inputs. Its caches are far larger than L2, so one copy is enough."""

    def __init__(self, model: str, count: int, length: int, queries: int) -> None:
        self.shapes = m = MODELS[model]
        self.batch = paged.batch_of(
            paged.Setting((length,) * count, queries, size=m.width // HEADS)
        )
        self.places = rope.Places(self.batch)
        self.tokens = torch.randint(WORDS, (count * queries,), device="cuda")
        self.caches = [(self.batch.new_cache(), self.batch.new_cache()) for _ in range(m.layers)]
        self.top_p = torch.full((count,), sampling.P, device="cuda")


step_of = functools.lru_cache(maxsize=1)(Step)


def engine_config(m: Shapes) -> dict[str, Any]:
    return {
        "model_type": "llama",
        "vocab_size": WORDS,
        "hidden_size": m.width,
        "intermediate_size": m.inner,
        "num_hidden_layers": m.layers,
        "num_attention_heads": HEADS,
        "num_key_value_heads": KEY_HEADS,
        "max_position_embeddings": rope.POSITIONS,
    }


def in_libphi(step: Step, *more_options: str) -> tuple[Any, float]:
    return in_engine(engine_config(step.shapes), step.batch.setting, *more_options)


def in_engine(config: dict[str, Any], s: paged.Setting, *more_options: str) -> tuple[Any, float]:
    words = config["vocab_size"]
    # The engine times its last step. For a decode, one step before that takes all the prompts.
    is_decode, room = s.queries == 1, str(sum(s.lengths) + paged.PAGE * len(s.lengths))
    request = {"max_tokens": 1 + is_decode, "temperature": 1, "top_p": sampling.P}
    requests = [
        request | {"prompt": torch.randint(words, (n - is_decode,)).tolist()} for n in s.lengths
    ]
    options = [
        "--device",
        "gpu",
        "--random-weights",
        "--benchmark",
        "--chunk",
        room,
        "--cache-tokens",
        room,
        *more_options,
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(config), "utf-8")
        with EngineProcess(PROGRAM, Path(folder), options) as engine:
            lines = [engine.ask(requests)]
            while "steps" not in lines[-1]:
                lines.append(engine.read())
    return torch.tensor([line["token"] for line in lines if "end" in line]), lines[-1][
        "microseconds"
    ]


def in_flashinfer(step: Step) -> Any:
    """As vLLM and SGLang call it."""
    (embeddings, last_norm, head), layers = weights(step.shapes)
    queries = step.batch.setting.queries
    attention = step.batch.planned("fa2" if queries == 1 else "fa3")
    residual = embeddings[step.tokens]
    x = flashinfer.rmsnorm(residual, layers[0][0], EPSILON)
    next_norms = [layer[0] for layer in layers[1:]] + [last_norm]
    for (_, qkv, out, mlp_norm, gate_up, down), caches, norm in zip(
        layers, step.caches, next_norms, strict=True
    ):
        q = rope.in_flashinfer(functional.linear(x, qkv), *caches, step.places)
        x = functional.linear(attention.run(q, caches, enable_pdl=True).flatten(1), out)
        flashinfer.fused_add_rmsnorm(x, residual, mlp_norm, EPSILON)
        x = functional.linear(flashinfer.silu_and_mul(functional.linear(x, gate_up)), down)
        flashinfer.fused_add_rmsnorm(x, residual, norm, EPSILON)
    logits = functional.linear(x[queries - 1 :: queries], head)
    return sampling.with_flashinfer(flashinfer.sampling.softmax(logits.float()), step.top_p)


def normed(x: Any, weight: Any) -> Any:
    return functional.rms_norm(x, weight.shape, weight, EPSILON)


def layer_in_torch(
    x: Any, layer: list[Any], keys: Any, values: Any, angles: Any, position: Any
) -> Any:
    norm, qkv, out, mlp_norm, gate_up, down = layer
    heads = functional.linear(normed(x, norm), qkv).unflatten(1, (HEADS + 2 * KEY_HEADS, -1))
    q, k, v = heads.split([HEADS, KEY_HEADS, KEY_HEADS], 1)
    keys[:, :, position], values[:, :, position] = rope.turned(k, angles)[:, :, None], v[:, :, None]
    q = rope.turned(q, angles)[:, :, None]
    x = x + functional.linear(
        functional.scaled_dot_product_attention(q, keys, values, enable_gqa=True).flatten(1), out
    )
    return x + functional.linear(rope.swiglu(functional.linear(normed(x, mlp_norm), gate_up)), down)


def end_in_torch(x: Any, norm: Any, head: Any, top_p: Any) -> Any:
    return sampling.with_torch(functional.linear(normed(x, norm), head).float().softmax(-1), top_p)


# As in gpt-fast. With this option, a product of one row becomes a tuned reduction.
COMPILED_LAYER, COMPILED_END = (
    torch.compile(part, dynamic=False, options={"coordinate_descent_tuning": True})
    for part in (layer_in_torch, end_in_torch)
)


def compiled(step: Step) -> Any:
    if len(step.tokens) > 1:
        raise NotImplementedError
    (embeddings, last_norm, head), layers = weights(step.shapes)
    size, position = step.batch.setting.size, step.places.positions
    x, angles = embeddings[step.tokens], rope.cos_sin(size)[position]
    for layer, caches in zip(layers, step.caches, strict=True):
        x = COMPILED_LAYER(
            x, layer, *(c.view(1, KEY_HEADS, -1, size) for c in caches), angles, position
        )
    return COMPILED_END(x, last_norm, head, step.top_p)


def decode_bytes(model: str, count: int) -> int:
    """The layers' matrices, the head, and every sequence's keys and values."""
    m = MODELS[model]
    key_width = m.width // HEADS * KEY_HEADS
    matrices = m.width * (2 * m.width + 2 * key_width + 3 * m.inner)
    return 2 * (m.layers * (matrices + count * CONTEXT * 2 * key_width) + WORDS * m.width)


def check(inputs: Inputs, tokens: Any) -> None:
    if tokens.numel() != len(inputs[0].top_p) or not ((tokens >= 0) & (tokens < WORDS)).all():
        raise RuntimeError(f"a step gave {tokens}")


CONTENDERS = {
    "libphi": SelfTimed(in_libphi),
    "cuBLAS + FlashInfer": in_flashinfer if flashinfer else None,
}
TABLES = [
    Table(
        "llm_decode",
        f"A whole decode step: bfloat16, a context of {CONTEXT}, with the head and top-p sampling",
        "shapes, batch",
        [(model, count) for model in MODELS for count in (1, 32)],
        lambda model, count: (step_of(model, count, CONTEXT, 1),),
        CONTENDERS | {"torch.compile": compiled},
        check,
        launches=4,
        least_bytes=decode_bytes,
    ),
    Table(
        "llm_quantized",
        "The same decode step with quantised layers, and a bfloat16 head",
        "shapes, weights, batch",
        [("Llama-3.1-8B", scheme, count) for scheme in ("int4", "fp8") for count in (1, 32)],
        lambda model, scheme, count: (step_of(model, count, CONTEXT, 1), "--quantize", scheme),
        {"libphi": SelfTimed(in_libphi)},
        check,
    ),
    Table(
        "llm_prefill",
        "A whole prefill step: bfloat16",
        "shapes, tokens",
        [(model, 2048) for model in MODELS],
        lambda model, tokens: (step_of(model, 1, tokens, tokens),),
        CONTENDERS,
        check,
        rest_seconds=1,
        launches=4,
    ),
]
