"""Turns texts into vectors with a BERT model on libphi, and prints how alike they are."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "common"))

import numpy as np
from engine_process import EngineProcess
from model_folder import ModelFolder
from model_tokenizer import load_tokenizer
from numpy.typing import NDArray
from recipe import read_recipe
from tqdm import tqdm
from user_text import check_decoded, plain_errors, read_lines

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
BATCH_TOKENS = 16384
MOST_COLUMNS = 10


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="embed", description=__doc__)
    add = parser.add_argument
    add("texts", nargs="*", metavar="TEXT")
    add("--file", type=Path, help="a UTF-8 file with one text a line; they follow any others")
    add("--model", default=DEFAULT_MODEL, help="a folder or a Hugging Face name (%(default)s)")
    add("--output", type=Path, help="saves the vectors as .npy: float32, a row for each text")
    add("--device", choices=["cpu", "gpu"], help="the default is a GPU, if there is one")
    add(
        "--dtype",
        choices=["float32", "float16", "bfloat16"],
        help="of the arithmetic; the default is float16 on a GPU, and float32 on the CPU",
    )
    gelu = parser.add_mutually_exclusive_group().add_argument
    gelu("--erf", action="store_true", help="uses the erf form of GELU, whatever the model has")
    gelu("--tanh", action="store_true", help="uses the tanh form")
    add("--padded", action="store_true", help="pads each batch to its longest text")
    add("--program", default="bert", help="the built encoder (%(default)s)")
    options = parser.parse_intermixed_args()
    if not options.texts and options.file is None:
        parser.error("give some texts, or --file")
    return options


def gather_texts(options: argparse.Namespace) -> list[str]:
    """A blank line is a text too, so that rows match lines."""
    for number, text in enumerate(options.texts, 1):
        check_decoded(text, f"text {number}")
    texts: list[str] = options.texts + (read_lines(options.file) if options.file else [])
    if not texts:
        raise ValueError(f"{options.file}: it is empty")
    return texts


def check_output(options: argparse.Namespace) -> None:
    output = options.output
    if output.is_dir() or not output.parent.is_dir():
        raise ValueError(f"{output}: --output needs a file's name, in a folder that exists")
    if options.file and output.exists() and output.samefile(options.file):
        raise ValueError(f"{output}: --output would overwrite the texts")


def batches(texts: list[list[int]]) -> Iterator[list[list[int]]]:
    batch: list[list[int]] = []
    tokens = 0
    for ids in texts:
        if batch and tokens + len(ids) > BATCH_TOKENS:
            yield batch
            batch, tokens = [], 0
        batch.append(ids)
        tokens += len(ids)
    yield batch


def embed(texts: list[str], options: argparse.Namespace) -> tuple[NDArray[np.float32], str]:
    """The vectors, and a line about how they were made."""
    recipe = read_recipe(ModelFolder(options.model))
    flags = [f"--{name}" for name in ("erf", "tanh", "padded") if getattr(options, name)]
    flags += [word for pooling in recipe.poolings for word in ("--pooling", pooling)]
    for name in ("device", "dtype"):
        flags += [f"--{name}", getattr(options, name)] if getattr(options, name) else []

    # All that can be refused is, before the weights are fetched.
    folder = recipe.encoder.require("config.json").parent
    with EngineProcess(options.program, folder, ["--check", *flags]) as checked:
        tokenizer = load_tokenizer(recipe, checked.about["most_tokens"])
    encodings = tokenizer.encode_batch([recipe.prompt + text for text in texts])
    weights = recipe.encoder.require_weights()

    with EngineProcess(options.program, weights, flags) as encoder:
        about = encoder.about
        for number, encoding in enumerate(encodings, 1):
            if encoding.overflowing:
                notice = f"text {number} was cut to the model's {len(encoding)} tokens"
                print(f"embed: {notice}", file=sys.stderr)
        parts, microseconds = [], 0.0
        with tqdm(total=len(texts), unit="text", delay=2, leave=False, disable=None) as progress:
            for batch in batches([encoding.ids for encoding in encodings]):
                answer = encoder.ask(batch)
                parts.append(np.array(answer["vectors"], np.float32))
                microseconds += answer["microseconds"]
                progress.update(len(batch))

    gelu = ", tanh form of GELU" if about["activation"] == "gelu_tanh" else ""
    return recipe.finish(np.concatenate(parts)), (
        f"Device: {about['device']} ({about['dtype']}{gelu})\n"
        f"Time: {microseconds / 1000:.2f} ms to encode {sum(map(len, encodings))} tokens"
    )


def print_similarities(texts: list[str], vectors: NDArray[np.float32]) -> None:
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    labels = [repr(text if len(text) <= 60 else text[:57] + "...") for text in texts]
    if len(texts) <= MOST_COLUMNS:
        print("Cosine similarities:")
        print("  " + "".join(f"{number:7}" for number in range(1, len(texts) + 1)))
        for row, cosines in enumerate(units @ units.T):
            print(f"{row + 1:2}" + "".join(f"{c:7.3f}" for c in cosines) + f"  {labels[row]}")
        return
    print("Each text's nearest, by cosine similarity:\n  text nearest cosine")
    for first in range(0, len(texts), 256):
        for row, cosines in enumerate(units[first : first + 256] @ units.T, first):
            cosines[row] = -np.inf
            print(f"{row + 1:6} {cosines.argmax() + 1:7} {cosines.max():6.3f}  {labels[row]}")


def main() -> None:
    options = parse_options()
    with plain_errors("embed", options.output):
        texts = gather_texts(options)
        if options.output:
            check_output(options)
        vectors, summary = embed(texts, options)
        if options.output:
            with options.output.open("wb") as file:  # given a name, NumPy might add to it
                np.save(file, vectors)
            summary += f"\nSaved {vectors.shape[0]} x {vectors.shape[1]} to {options.output}"
        print_similarities(texts, vectors)
        print(f"\n{summary}")


if __name__ == "__main__":
    main()
