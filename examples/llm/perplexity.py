"""A model's perplexity on a text. Any further options go to the engine, as --quantize int4 does."""

import argparse
import math
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "common"))

from engine_process import EngineProcess
from model_folder import ModelFolder
from tokenizers import Tokenizer
from user_text import plain_errors, read_lines


def surprise(logits: list[float], token: int) -> float:
    largest = max(logits)
    return math.log(sum(math.exp(logit - largest) for logit in logits)) + largest - logits[token]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("program", help="the built llm")
    parser.add_argument("model", help="a folder or a Hugging Face name")
    parser.add_argument(
        "--file", type=Path, default=Path(__file__).with_suffix(".txt"), help="in UTF-8"
    )
    options, flags = parser.parse_known_args()

    with plain_errors("perplexity"):
        folder = ModelFolder(options.model)
        tokenizer = Tokenizer.from_file(str(folder.require("tokenizer.json")))
        tokens = tokenizer.encode("\n".join(read_lines(options.file))).ids
        if len(tokens) < 2:
            raise ValueError(f"{options.file}: it must have at least two tokens")
        folder.require("config.json")
        total = 0.0
        with EngineProcess(
            options.program, folder.require_weights(), ["--logits", *flags]
        ) as engine:
            # Each prompt continues the last, which the engine still has in its cache.
            for known in range(1, len(tokens)):
                line = engine.ask([{"prompt": tokens[:known], "max_tokens": 1}])
                if "error" in line:
                    raise ValueError(f"{options.file}: {line['error']}")
                total += surprise(line["logits"], tokens[known])
                engine.read()
        print(f"{math.exp(total / (len(tokens) - 1)):.2f} over {len(tokens) - 1} tokens")


if __name__ == "__main__":
    main()
