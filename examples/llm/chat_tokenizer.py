"""A chat model's tokeniser, as Transformers would set it up. A ValueError names a bad file."""

import re

from added_tokens import add_listed_tokens
from model_folder import ModelFolder, Settings
from tokenizers import AddedToken, Tokenizer, pre_tokenizers


def _text_of(token: object) -> object:
    return token.get("content") if isinstance(token, dict) else token


def _set_up_sentencepiece(tokenizer: Tokenizer, settings: Settings) -> None:
    """For Llama 2 and its kin, Transformers ignores where tokenizer.json puts leading spaces."""
    where = "always" if settings.get("legacy", bool, False) else "first"
    where = where if settings.get("add_prefix_space", bool, True) else "never"
    tokenizer.normalizer = None
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=where, split=False)


class ChatTokenizer:
    def __init__(self, folder: ModelFolder) -> None:
        settings = Settings(folder, "tokenizer_config.json")
        if settings.values.get("auto_map"):
            raise settings.refusal("auto_map", "but a model's own code is never run")
        file = folder.require("tokenizer.json")
        try:
            self.tokenizer = tokenizer = Tokenizer.from_str(file.read_text("utf-8-sig"))
        except Exception as error:  # tokenizers raises nothing narrower
            raise ValueError(f"{file}: it is cut short or damaged: {error}") from error
        tokenizer.no_padding()
        tokenizer.no_truncation()
        if (
            Settings(folder, "config.json").get("model_type", str) == "llama"
            and settings.get("tokenizer_class", str, "Llama").startswith("Llama")
            and getattr(tokenizer.model, "byte_fallback", False)
        ):
            _set_up_sentencepiece(tokenizer, settings)
        add_listed_tokens(tokenizer, folder, settings)

        saved = Settings(folder, "special_tokens_map.json").values | settings.values
        texts = {key: _text_of(token) for key, token in saved.items() if key.endswith("_token")}
        # Such as bos_token, which templates use as variables.
        self.named = {key: text for key, text in texts.items() if isinstance(text, str)}
        lists = (saved.get(f"{kind}_special_tokens") for kind in ("additional", "extra"))
        others = [_text_of(t) for tokens in lists if isinstance(tokens, list) for t in tokens]
        added = {token.content: token for token in tokenizer.get_added_tokens_decoder().values()}
        for text in map(str, [*self.named.values(), *others]):
            tokenizer.add_special_tokens(
                [added.setdefault(text, AddedToken(text, normalized=False))]
            )
        self.end_token: int | None = tokenizer.token_to_id(self.named.get("eos_token", ""))

        every = tokenizer.get_added_tokens_decoder().values()
        self.special = {token.content: token for token in every if token.special}
        # Some tokens that steer a model, such as <think>, are not marked as special.
        self.markers = {t.content: t for t in every if re.fullmatch(r"<.+>|\[.+\]", t.content)}
        self.markers |= self.special

    def decode(self, ids: list[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=True))


class TextStream:
    """A reply's text as its tokens arrive. A token may end inside a character."""

    def __init__(self, tokenizer: ChatTokenizer) -> None:
        self._decode = tokenizer.decode
        self._context: list[int] = []  # the last that gave text; it decides about a leading space
        self._pending: list[int] = []
        self.text = ""

    def add(self, tokens: list[int], is_last: bool) -> None:
        self._pending += tokens
        before, after = self._decode(self._context), self._decode(self._context + self._pending)
        if not is_last and (after == before or after.endswith("\N{REPLACEMENT CHARACTER}")):
            return
        # One bad byte spoils a whole run of byte tokens, also those that were shown already.
        self.text += (
            after[len(before) :] if after.startswith(before) else self._decode(self._pending)
        )
        self._context, self._pending = self._pending, []
