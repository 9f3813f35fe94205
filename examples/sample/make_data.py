"""Writes data/: distilgpt2's next-token probabilities for a few prompts, and its vocabulary.

Needs torch, transformers and numpy, and downloads the model from huggingface.co.
"""

import json
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "distilbert/distilgpt2"
PROMPTS = [
    "The best way to learn a new language is to",
    "She opened the door and saw a",
    "For breakfast I usually have a cup of",
    "The president of the United",
]


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL)
    with torch.no_grad():
        logits = [model(**tokenizer(p, return_tensors="pt")).logits[0, -1] for p in PROMPTS]
    probabilities = torch.stack(logits).softmax(-1)

    # One token a line, with JSON's escapes, since a token may hold a line break.
    texts = (tokenizer.decode([token]) for token in range(probabilities.shape[1]))
    lines = (json.dumps(text, ensure_ascii=False)[1:-1] for text in texts)

    folder = Path(__file__).parent / "data"
    np.save(folder / "probabilities.npy", probabilities.numpy().astype(np.float16))
    (folder / "prompts.txt").write_text("\n".join(PROMPTS) + "\n", encoding="utf-8")
    (folder / "vocabulary.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
