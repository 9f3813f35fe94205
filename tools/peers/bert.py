"""examples/bert beside the same encoder in PyTorch, with packed QKV and cuDNN attention."""

import functools
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from engine_process import EngineProcess
from safetensors.torch import save_file
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

import phi_kernels

from .timing import Inputs, SelfTimed, Table, noise

PROGRAM = Path(phi_kernels.__file__).parents[2] / "bin/bert"
WORDS, POSITIONS, WIDTH, INNER, HEADS, LAYERS = 30522, 512, 768, 3072, 12, 12
CONFIG = {
    "vocab_size": WORDS,
    "max_position_embeddings": POSITIONS,
    "type_vocab_size": 2,
    "hidden_size": WIDTH,
    "intermediate_size": INNER,
    "num_attention_heads": HEADS,
    "num_hidden_layers": LAYERS,
}
# Each module's weight's shape, in the order that `layer` takes them.
MODULES = {
    "qkv": (3 * WIDTH, WIDTH),
    "attention.output.dense": (WIDTH, WIDTH),
    "attention.output.LayerNorm": (WIDTH,),
    "intermediate.dense": (INNER, WIDTH),
    "output.dense": (WIDTH, INNER),
    "output.LayerNorm": (WIDTH,),
}


@functools.cache
def model() -> tuple[list[Any], list[list[Any]]]:
    """BERT-base with random weights: the embeddings' tensors, and each layer's modules."""

    def module(*shape: int) -> tuple[Any, Any]:
        return noise("float16", *shape) / 50 + (len(shape) == 1), noise("float16", shape[0]) / 50

    tables = [noise("float16", rows, WIDTH) / 50 for rows in (WORDS, POSITIONS, 2)]
    layers = [[module(*shape) for shape in MODULES.values()] for _ in range(LAYERS)]
    return [*tables, *module(WIDTH)], layers


@functools.cache
def saved_model() -> tempfile.TemporaryDirectory[str]:
    embeddings, layers = model()
    names = [f"{kind}_embeddings.weight" for kind in ("word", "position", "token_type")]
    names += ["LayerNorm.weight", "LayerNorm.bias"]
    tensors = {f"embeddings.{name}": x for name, x in zip(names, embeddings, strict=True)}
    for index, modules in enumerate(layers):
        for name, pair in zip(MODULES, modules, strict=True):
            parts = [f"attention.self.{part}" for part in ("query", "key", "value")]
            parts = parts if name == "qkv" else [name]
            for kind, whole in zip(("weight", "bias"), pair, strict=True):
                for part, x in zip(parts, whole.chunk(len(parts)), strict=True):
                    tensors[f"encoder.layer.{index}.{part}.{kind}"] = x.clone()
    folder = tempfile.TemporaryDirectory()
    save_file(tensors, Path(folder.name, "model.safetensors"))
    Path(folder.name, "config.json").write_text(json.dumps(CONFIG), "utf-8")
    return folder


def embed(ids: Any, words: Any, positions: Any, types: Any, *norm: Any) -> Any:
    x = words[ids] + positions[: ids.shape[1]] + types[0]
    return functional.layer_norm(x, (WIDTH,), *norm, 1e-12)


def layer(x: Any, key_bias: Any, modules: list[Any]) -> Any:
    qkv, attention_out, attention_norm, widen, narrow, out_norm = modules
    q, k, v = functional.linear(x, *qkv).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
    attended = functional.scaled_dot_product_attention(q, k, v, key_bias[:, None, None])
    x = x + functional.linear(attended.transpose(1, 2).flatten(2), *attention_out)
    x = functional.layer_norm(x, (WIDTH,), *attention_norm, 1e-12)
    x = x + functional.linear(functional.gelu(functional.linear(x, *widen)), *narrow)
    return functional.layer_norm(x, (WIDTH,), *out_norm, 1e-12)


def pool(x: Any, key_bias: Any) -> Any:
    is_token = (key_bias == 0)[:, :, None]
    return (x * is_token).sum(1) / is_token.sum(1)


def in_pytorch(prepare: Callable[..., Any]) -> Callable[..., Any]:
    first, middle, last = (prepare(step) for step in (embed, layer, pool))

    def encode(ids: Any, key_bias: Any) -> Any:
        embeddings, layers = model()
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            x = first(ids, *embeddings)
            for modules in layers:
                x = middle(x, key_bias, modules)
            return last(x, key_bias)

    return encode


def in_libphi(*options: str) -> SelfTimed:
    def measure(ids: Any, key_bias: Any) -> tuple[Any, float]:
        texts = [row[bias == 0].tolist() for row, bias in zip(ids, key_bias, strict=True)]
        folder = Path(saved_model().name)
        with EngineProcess(PROGRAM, folder, ["--benchmark", "--device", "gpu", *options]) as bert:
            answer = bert.ask(texts)
        return torch.tensor(answer["vectors"], device="cuda"), answer["microseconds"]

    return SelfTimed(measure)


def batch_of(count: int, longest: int, shortest: int | None = None) -> Inputs:
    lengths = torch.linspace(shortest or longest, longest, count).round()
    key_bias = torch.where(torch.arange(longest) < lengths[:, None], 0, -torch.inf)
    return torch.randint(WORDS, (count, longest), device="cuda"), key_bias.half().cuda()


EAGER = in_pytorch(lambda step: step)
COMPILED = in_pytorch(lambda step: torch.compile(step, dynamic=False))


def check(inputs: Inputs, vectors: Any) -> None:
    cosine = functional.cosine_similarity(vectors.float(), EAGER(*inputs).float()).min()
    if not cosine >= 0.9999:
        raise RuntimeError(f"a pooled vector's cosine with PyTorch's is {cosine:.5f}")


TABLES = [
    Table(
        "bert",
        "BERT-base in float16, with a key mask",
        "batch x length",
        [(1, 128), (32, 128), (32, 512)],
        batch_of,
        {"libphi": in_libphi("--padded"), "PyTorch eager": EAGER, "torch.compile": COMPILED},
        check,
        rest_seconds=1,
    ),
    Table(
        "bert_ragged",
        "BERT-base in float16, on lengths spread evenly from 16",
        "batch x longest",
        [(32, 512)],
        lambda count, longest: batch_of(count, longest, shortest=16),
        {
            "libphi, ragged": in_libphi(),
            "libphi, padded": in_libphi("--padded"),
            "PyTorch eager": EAGER,
        },
        check,
        rest_seconds=1,
    ),
]
