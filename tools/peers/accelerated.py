"""A Transformers model's own generate, with a static cache, which it compiles and captures."""

import itertools
import statistics
import time
from importlib.util import find_spec
from typing import Any

import torch

from .llm import CONTEXT, EPSILON, HEADS, KEY_HEADS, MODELS, WORDS
from .timing import Inputs, SelfTimed, Table

MODEL = "Llama-3.2-1B"
NEW_TOKENS = 64
# The host takes half of a step at a small batch, and one generation does not outlast its stalls.
GENERATIONS = 10


def generate(model: Any, prompts: Any) -> tuple[Any, float]:
    """The tokens, and the median time from one to the next on the host's clock."""
    moments = []

    def note_the_time(_: Any, scores: Any) -> Any:
        moments.append(time.perf_counter())
        return scores

    tokens = model.generate(
        prompts,
        attention_mask=torch.ones_like(prompts),
        max_new_tokens=NEW_TOKENS,
        do_sample=False,
        eos_token_id=-1,
        pad_token_id=0,
        cache_implementation="static",
        logits_processor=[note_the_time],
    )
    return tokens, 1e6 * statistics.median(b - a for a, b in itertools.pairwise(moments))


def step_time(prompts: Any, is_accelerated: bool) -> tuple[Any, float]:
    import transformers

    from phi_kernels.transformers import accelerate

    shapes = MODELS[MODEL]
    config = transformers.LlamaConfig(
        vocab_size=WORDS,
        hidden_size=shapes.width,
        intermediate_size=shapes.inner,
        num_hidden_layers=shapes.layers,
        num_attention_heads=HEADS,
        num_key_value_heads=KEY_HEADS,
        rms_norm_eps=EPSILON,
    )
    with torch.device("cuda"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    if is_accelerated:
        accelerate(model)
    best = min((generate(model, prompts) for _ in range(GENERATIONS)), key=lambda run: run[1])
    torch.compiler.reset()
    return best


def check(inputs: Inputs, tokens: Any) -> None:
    if tokens.shape != (len(inputs[0]), CONTEXT):
        raise RuntimeError(f"generate gave tokens of shape {tokens.shape}")


TABLES = [
    Table(
        "transformers",
        f"A token of Transformers' generate: bfloat16, a static cache of {CONTEXT}, compiled",
        "shapes, batch",
        [(MODEL, 1), (MODEL, 32)],
        lambda _, count: [torch.randint(WORDS, (count, CONTEXT - NEW_TOKENS), device="cuda")],
        {
            "libphi": SelfTimed(lambda prompts: step_time(prompts, is_accelerated=True)),
            "Transformers alone": SelfTimed(
                lambda prompts: step_time(prompts, is_accelerated=False)
            ),
        },
        check,
    )
] * bool(find_spec("transformers"))
