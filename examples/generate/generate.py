"""Continues a prompt with a Transformers language model, and draws each token with libphi."""

import argparse
from collections.abc import Iterator
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from phi_kernels import ops, take_data_faults


def generate(
    model: Any, prompt: list[int], count: int, **settings: float
) -> Iterator[tuple[int, float]]:
    """Up to `count` tokens and their log-probabilities. Settings are inputs of sample_logits."""
    dtypes = {"top_k": torch.int32, "seeds": torch.int64}
    inputs = {
        name: torch.tensor([value], dtype=dtypes.get(name, torch.float32), device=model.device)
        for name, value in settings.items()
    }
    tokens, cache = torch.tensor([prompt], device=model.device), None
    for step in range(count):
        with torch.no_grad():
            result = model(tokens, past_key_values=cache, use_cache=True)
        if "seeds" in inputs:
            inputs["offsets"] = torch.full_like(inputs["seeds"], step)
        ids, logprobs = ops.sample_logits(result.logits[:, -1], **inputs)
        yield int(ids), float(logprobs)
        if int(ids) == model.config.eos_token_id:
            return
        tokens, cache = ids[:, None], result.past_key_values


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("prompt", nargs="?", default="The best thing about the sea is", help="the text to continue")
    add("--model", default="distilbert/distilgpt2", help="a folder or a Hugging Face name")
    add("--tokens", type=int, default=40, help="the most to add")
    add("--temperature", type=float, default=0.8, help="0 is greedy")
    add("--top-k", type=int, default=50, help="0 is no limit")
    add("--top-p", type=float, default=0.9, help="1 is no limit")
    add("--min-p", type=float, default=0, help="0 is no limit")
    add("--seed", type=int, default=0, help="the same seed gives the same text")
    options = parser.parse_args()
    if abs(options.top_k) >= 2**31 or abs(options.seed) >= 2**63:
        parser.error("--top-k must fit in 32 bits, and --seed in 64")

    try:
        tokenizer = AutoTokenizer.from_pretrained(options.model)
        model = AutoModelForCausalLM.from_pretrained(options.model)
    except (OSError, ValueError) as error:
        raise SystemExit(f"generate: {options.model} could not be loaded: {error}") from error
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    prompt = tokenizer.encode(options.prompt) or [model.config.bos_token_id]
    most = model.config.max_position_embeddings
    if not 0 < options.tokens <= most - len(prompt):
        parser.error(
            f"--tokens must be at least 1, and with the prompt's {len(prompt)}, at most {most}"
        )

    settings = {name: getattr(options, name) for name in ("temperature", "top_k", "top_p", "min_p")}
    drawn = generate(model, prompt, options.tokens, seeds=options.seed, **settings)
    ids, logprobs = zip(*drawn, strict=True)
    if take_data_faults():
        raise SystemExit("generate: a setting or the model's logits are NaN")
    print(options.prompt + tokenizer.decode(ids, skip_special_tokens=True))
    print(f"\n{len(ids)} tokens on {model.device}, with log-probability {sum(logprobs):.2f}")


if __name__ == "__main__":
    main()
