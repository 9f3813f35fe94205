"""Compares greedy replies in float32 with those of Transformers, which must be installed."""

import argparse
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "common"))

import torch
from chat_format import ChatFormat
from engine_process import EngineProcess
from model_folder import ModelFolder
from transformers import AutoModelForCausalLM, AutoTokenizer

PROMPTS = [
    "Why is the sky blue?",
    "Write a Python function that reverses a string.",
    "  Translate « crème brûlée » and 東京 😂\n",
    "Summarise this. " + "The ferry leaves at dawn, and the harbour is still covered in fog. " * 25,
]
TOKENS = 48


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built llm")
    parser.add_argument("model", help="a folder or a Hugging Face name")
    parser.add_argument("device", choices=["cpu", "gpu"])
    parser.add_argument("--ranks", default="1")
    options = parser.parse_args()

    folder = ModelFolder(options.model)
    chats = [[{"role": "user", "content": prompt}] for prompt in PROMPTS]
    prompts = list(map(ChatFormat(folder).encode, chats))
    replies: list[list[int]] = [[] for _ in prompts]
    flags = ["--device", options.device, "--dtype", "float32", "--ranks", options.ranks]
    with EngineProcess(options.program, folder.require_weights(), flags) as engine:
        print(f"{options.model} on {engine.about['device']}")
        line = engine.ask([{"prompt": prompt, "max_tokens": TOKENS} for prompt in prompts])
        while "steps" not in line:
            replies[line["request"]].append(line["token"])
            line = engine.read()

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    for number, (chat, prompt, reply) in enumerate(zip(chats, prompts, replies, strict=True), 1):
        if prompt != tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_dict=False
        ):
            raise SystemExit(f"prompt {number} has other tokens than in Transformers")
        # If each token is the best one after those before it, the reply is the greedy one.
        with torch.no_grad():
            best = model(torch.tensor([prompt + reply[:-1]])).logits[0, -TOKENS:].argmax(-1)
        if best.tolist() != reply:
            raise SystemExit(f"reply {number} is not that of Transformers")
        print(f"Prompt {number}, of {len(prompt)} tokens: the next {TOKENS} are the same")


if __name__ == "__main__":
    main()
