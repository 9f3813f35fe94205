"""Compares the encoder with Transformers in float32 on the CPU, which must be installed."""

import argparse
import sys
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "common"))

import numpy as np
import torch
from engine_process import EngineProcess
from model_folder import ModelFolder
from model_tokenizer import load_tokenizer
from recipe import Recipe
from transformers import AutoModel, AutoTokenizer

SENTENCES = [
    "The ferry leaves at dawn, and the harbour is usually still covered in fog.",
    "How do I reset the password on my router?",
    "Quarterly revenue rose 12% to $4.3 billion, beating analysts' estimates.",
    "She said she'd call back, but she never did.",
    "Photosynthesis turns light, water and carbon dioxide into sugar and oxygen.",
    "Crème brûlée needs only cream, eggs, sugar and vanilla.",
    "東京は日本の首都です。",
    "lol that was SO good 😂",
    "Yes.",
    "",
]
TEXTS = [*SENTENCES, " ".join(SENTENCES), " ".join(SENTENCES * 5)]
MOST_FLOAT32_ERROR = 1e-3
LEAST_FLOAT16_COSINE = 0.9995


def expected_states(source: ModelFolder, folder: Path) -> tuple[list[list[int]], list[Any]]:
    model = AutoModel.from_pretrained(folder, dtype=torch.float32).eval()
    most_tokens = model.config.max_position_embeddings
    tokenizer = load_tokenizer(Recipe(source, most_tokens=most_tokens), most_tokens)
    ours = [encoding.ids for encoding in tokenizer.encode_batch(TEXTS)]
    ids = AutoTokenizer.from_pretrained(folder)(TEXTS, truncation=True, max_length=most_tokens)
    if ours != ids["input_ids"]:
        raise SystemExit("The tokens differ from those of Transformers")
    with torch.no_grad():
        return ours, [model(torch.tensor([text])).last_hidden_state[0].numpy() for text in ours]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built encoder")
    parser.add_argument("model", help="a folder or a Hugging Face name")
    parser.add_argument("device", choices=["cpu", "gpu"])
    options = parser.parse_args()
    source = ModelFolder(options.model)
    source.require("config.json")
    folder = source.require("model.safetensors").parent
    ids, expected = expected_states(source, folder)
    means = np.array([states.mean(0, np.float64) for states in expected])

    is_accurate = True
    for dtype, *form in [
        ("float32",),
        ("float32", "--padded"),
        ("float16",),
        ("float16", "--padded"),
        ("float16", "--tanh"),
        ("bfloat16",),
    ]:
        flags = ["--hidden", "--device", options.device, "--dtype", dtype, *form]
        with EngineProcess(options.program, folder, flags) as encoder:
            answer = encoder.ask(ids)
        error = np.abs(np.concatenate(answer["hidden"]) - np.concatenate(expected)).max()
        vectors = np.array(answer["vectors"])
        lengths = np.linalg.norm(vectors, axis=1) * np.linalg.norm(means, axis=1)
        cosine = ((vectors * means).sum(1) / lengths).min()
        print(f"{' '.join([dtype, *form]):18} largest error {error:.1e}, least cosine {cosine:.7f}")
        is_accurate &= dtype != "float32" or error <= MOST_FLOAT32_ERROR
        is_accurate &= dtype != "float16" or cosine >= LEAST_FLOAT16_COSINE
    if not is_accurate:
        raise SystemExit("The encoder is not accurate enough")


if __name__ == "__main__":
    main()
