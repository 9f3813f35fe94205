from model_folder import ModelFolder, Settings
from tokenizers import AddedToken, Tokenizer


def add_listed_tokens(tokenizer: Tokenizer, folder: ModelFolder, settings: Settings) -> None:
    """Those that the folder lists apart from tokenizer.json, with their settings."""
    listed = {n: {"content": text} for text, n in folder.read_json("added_tokens.json", {}).items()}
    try:
        listed |= {int(n): e for n, e in settings.get("added_tokens_decoder", dict, {}).items()}
        tokenizer.add_tokens([AddedToken(**listed[number]) for number in sorted(listed)])
    except (TypeError, ValueError) as error:
        raise ValueError(f"{folder.name_of('')}: its added tokens are damaged: {error}") from error
