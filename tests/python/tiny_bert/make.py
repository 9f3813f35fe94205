"""Writes this folder: a seeded BERT, and what Transformers makes of some texts with it."""

import json
import string
from pathlib import Path

import numpy as np
import torch
from transformers import BertConfig, BertModel, BertTokenizer

FOLDER = Path(__file__).parent
TEXTS = ["The cat sat.", "", "Café 猫 😀 naïve", "a dog, a cat, the mat and a very long tail " * 3]

words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "cat", "dog", "sat", "猫", ".", ","]
words += [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
tokenizer = BertTokenizer(vocab={word: index for index, word in enumerate(words)})
tokenizer.backend_tokenizer.save(str(FOLDER / "tokenizer.json"), pretty=False)

torch.manual_seed(1)
config = BertConfig(
    vocab_size=len(words),
    hidden_size=32,
    num_hidden_layers=2,
    num_attention_heads=2,
    intermediate_size=48,
    max_position_embeddings=40,
)
model = BertModel(config, add_pooling_layer=False).eval()
with torch.no_grad():
    # Far from their usual 0 and 1, so that a mistake with any of them shows.
    for parameter in model.parameters():
        parameter += 0.2 * torch.randn_like(parameter)
    ids = tokenizer(TEXTS, truncation=True, max_length=40)["input_ids"]
    hidden = [model(torch.tensor([text])).last_hidden_state[0] for text in ids]
model.save_pretrained(FOLDER)
np.save(FOLDER / "hidden.npy", torch.cat(hidden).numpy())
(FOLDER / "texts.json").write_text(json.dumps({"texts": TEXTS, "ids": ids}) + "\n", "utf-8")
