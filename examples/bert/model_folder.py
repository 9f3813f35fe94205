"""Finding a model, and its tokeniser. Errors are ValueErrors that name the file."""

import json
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError
from tokenizers import BertWordPieceTokenizer, Tokenizer


def _fetch(model: str, file: str) -> Path | None:
    """None if the model has no such file. One that was fetched before needs no network."""
    try:
        known = try_to_load_from_cache(model, file)
        if known is not None:
            return Path(known) if isinstance(known, str) else None
        print(f"Fetching {file} of {model}", file=sys.stderr)
        return Path(hf_hub_download(model, file))
    except Exception as error:  # each of the hub's HTTP clients has its own kinds
        is_offline = isinstance(error, LocalEntryNotFoundError)
        if isinstance(error, EntryNotFoundError) and not is_offline:
            return None
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        advice = "check the name and the network"
        raise ValueError(
            f"{model} is no folder, and could not be fetched; {advice}. {cause}"
        ) from error


def find_model(model: str) -> Path:
    """A folder, or else a name on the Hugging Face Hub."""
    if Path(model).is_dir():
        return Path(model)
    if Path(model).exists() or model.startswith((".", "/", "~")):
        raise ValueError(f"{model} is not a folder; name the one that holds config.json")
    for file in ("config.json", "model.safetensors"):
        found = _fetch(model, file)
        if found is None:
            raise ValueError(f"{model} has no {file}")
    assert found is not None
    if _fetch(model, "tokenizer.json") is None:
        _fetch(model, "vocab.txt")
        _fetch(model, "tokenizer_config.json")
    return found.parent


def load_tokenizer(folder: Path, most_tokens: int) -> Tokenizer:
    file = folder / "tokenizer.json"
    if not file.exists() and not (folder / "vocab.txt").exists():
        raise ValueError(f"{folder} has neither tokenizer.json nor vocab.txt")
    try:
        if file.exists():
            description = file.read_text("utf-8-sig")
        else:  # an older model
            file = folder / "tokenizer_config.json"
            settings = json.loads(file.read_bytes()) if file.exists() else {}
            options = {
                "lowercase": settings.get("do_lower_case", True),
                "strip_accents": settings.get("strip_accents"),
                "handle_chinese_chars": settings.get("tokenize_chinese_chars", True),
            }
            file = folder / "vocab.txt"
            words = file.read_text("utf-8-sig").removesuffix("\n").split("\n")
            vocabulary = {word: index for index, word in enumerate(words)}
            description = BertWordPieceTokenizer(vocabulary, **options).to_str()
        tokenizer = Tokenizer.from_str(description)
    except Exception as error:  # tokenizers raises nothing narrower
        raise ValueError(f"{file}: it is cut short or damaged: {error}") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(most_tokens)
    return tokenizer
