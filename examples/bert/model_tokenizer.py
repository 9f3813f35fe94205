"""A model's tokeniser, as Transformers would set it up. A ValueError names a bad file."""

from typing import Any

from added_tokens import add_listed_tokens
from model_folder import ModelFolder, Settings
from recipe import Recipe
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

# The classes that Transformers builds from tokenizer_config.json, whatever tokenizer.json says.
WORDPIECE_CLASSES = {"BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer"}
SPECIAL_TOKENS = ("unk", "cls", "sep", "pad", "mask")


def read_vocabulary(folder: ModelFolder) -> Tokenizer:
    file = folder.find("tokenizer.json") or folder.find("vocab.txt")
    if file is None:
        raise ValueError(f"{folder.name_of('')} has neither tokenizer.json nor vocab.txt")
    try:
        text = file.read_text("utf-8-sig")
        if file.suffix == ".json":
            return Tokenizer.from_str(text)
        words = text.removesuffix("\n").split("\n")
        return Tokenizer(models.WordPiece({word: index for index, word in enumerate(words)}))
    except Exception as error:  # tokenizers raises nothing narrower
        raise ValueError(f"{file}: it is cut short or damaged: {error}") from error


def id_of(tokenizer: Tokenizer, token: str, folder: ModelFolder) -> int:
    number: int | None = tokenizer.model.token_to_id(token)
    if number is None:
        file = "tokenizer.json" if folder.find("tokenizer.json") else "vocab.txt"
        raise ValueError(f"{folder.name_of(file)}: the vocabulary has no {token}")
    return number


def set_up_wordpiece(tokenizer: Tokenizer, folder: ModelFolder, settings: Settings) -> None:
    older = Settings(folder, "special_tokens_map.json")

    def special(role: str) -> str:
        key, kinds = f"{role}_token", (str, dict)
        token: Any = settings.get(key, kinds, older.get(key, kinds, f"[{role.upper()}]"))
        return str(token if isinstance(token, str) else token.get("content"))

    unknown, first, last, *_ = tokens = [special(role) for role in SPECIAL_TOKENS]
    tokenizer.model.unk_token = unknown
    tokenizer.normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=settings.get("tokenize_chinese_chars", bool, True),
        strip_accents=settings.get("strip_accents", bool),
        lowercase=settings.get("do_lower_case", bool, True),
    )
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    id_of(tokenizer, unknown, folder)
    tokenizer.post_processor = processors.BertProcessing(
        (last, id_of(tokenizer, last, folder)), (first, id_of(tokenizer, first, folder))
    )
    tokenizer.add_special_tokens([t for t in tokens if tokenizer.token_to_id(t) is not None])


def load_tokenizer(recipe: Recipe, positions: int) -> Tokenizer:
    """It cuts a text to the model's limit, which is at most `positions` tokens."""
    folder = recipe.encoder
    settings = Settings(folder, "tokenizer_config.json")
    if settings.values.get("auto_map"):
        raise settings.refusal("auto_map", "but a model's own code is never run")
    kind = settings.get("tokenizer_class", str, "BertTokenizer").removesuffix("Fast")
    is_described = folder.find("tokenizer.json") is not None
    if not is_described and kind not in WORDPIECE_CLASSES:
        raise settings.refusal("tokenizer_class", "which is not supported without tokenizer.json")

    tokenizer = read_vocabulary(folder)
    if isinstance(tokenizer.model, models.WordPiece):
        if not is_described:
            add_listed_tokens(tokenizer, folder, settings)
        if kind in WORDPIECE_CLASSES and (settings.values or not is_described):
            set_up_wordpiece(tokenizer, folder, settings)
        id_of(tokenizer, tokenizer.model.unk_token, folder)
    if recipe.lowers_case:
        others = [tokenizer.normalizer] if tokenizer.normalizer else []
        tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), *others])
    tokenizer.encode_special_tokens = settings.get("split_special_tokens", bool, False)

    side = settings.get("truncation_side", str, (tokenizer.truncation or {}).get("direction"))
    most_tokens = recipe.most_tokens or settings.count("model_max_length") or positions
    tokenizer.no_padding()
    tokenizer.enable_truncation(min(most_tokens, positions), direction=side or "right")
    return tokenizer
