"""From a conversation to token ids, by the model's own template. A ValueError names a bad file."""

import json
import re
import uuid
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from model_folder import ModelFolder, Settings
from tokenizers import AddedToken, Tokenizer

Message = dict[str, str]


def _read_tokenizer(folder: ModelFolder) -> Tokenizer:
    file = folder.require("tokenizer.json")
    try:
        tokenizer = Tokenizer.from_str(file.read_text("utf-8-sig"))
    except Exception as error:  # tokenizers raises nothing narrower
        raise ValueError(f"{file}: it is cut short or damaged: {error}") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _read_named_tokens(folder: ModelFolder, settings: Settings) -> dict[str, str]:
    """Such as bos_token, which templates use as variables."""
    named = {}
    for key, token in (
        Settings(folder, "special_tokens_map.json").values | settings.values
    ).items():
        text = token.get("content") if isinstance(token, dict) else token
        if key.endswith("_token") and isinstance(text, str):
            named[key] = text
    return named


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def _read_template(folder: ModelFolder, settings: Settings) -> Template:
    source = settings.get("chat_template", (str, list))
    if isinstance(source, list):
        usual = [t for t in source if isinstance(t, dict) and t.get("name") == "default"]
        source = usual[0].get("template") if usual else None
    # The names and settings that Transformers gives a template.
    jinja = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    jinja.filters["tojson"] = lambda x, **more: json.dumps(x, **{"ensure_ascii": False} | more)
    jinja.globals.update(raise_exception=_refuse, strftime_now=lambda f: datetime.now().strftime(f))
    try:
        if file := folder.find("chat_template.jinja"):
            source = file.read_text("utf-8-sig")
        if source:
            return jinja.from_string(str(source))
    except (TemplateError, UnicodeDecodeError) as error:
        raise ValueError(f"{folder.name_of('')}: its chat template is damaged: {error}") from error
    raise ValueError(f"{folder.name_of('')} has no chat template; use the model's instruct version")


class ChatFormat:
    """Only the template can write a special token. In a message, its spelling is plain text.

    So the tokeniser is told to ignore those spellings, and learns a random alias for each. Aliases
    replace the spellings that the template wrote, while those in messages are hidden.
    """

    def __init__(self, folder: ModelFolder) -> None:
        settings = Settings(folder, "tokenizer_config.json")
        if settings.values.get("auto_map"):
            raise settings.refusal("auto_map", "but a model's own code is never run")
        self._template = _read_template(folder, settings)
        self._named = _read_named_tokens(folder, settings)
        self._tokenizer = tokenizer = _read_tokenizer(folder)
        self.end_token: int | None = tokenizer.token_to_id(self._named.get("eos_token", ""))

        special = {t.content: t for t in tokenizer.get_added_tokens_decoder().values() if t.special}
        for text in self._named.values():
            if text not in special and tokenizer.token_to_id(text) is not None:
                special[text] = AddedToken(text, special=True, normalized=False)
                tokenizer.add_special_tokens([special[text]])
        self._spellings = re.compile(
            "|".join(map(re.escape, sorted(special, key=len, reverse=True))) or "(?!)"
        )
        self._mark = uuid.uuid4().hex
        self._aliases = {text: f"<{self._mark}:{i}>" for i, text in enumerate(special)}
        # Decoding needs a tokeniser without them, since a model may draw ids past the vocabulary.
        self._encoder = Tokenizer.from_str(tokenizer.to_str())
        self._encoder.encode_special_tokens = True
        self._encoder.add_tokens(
            [
                AddedToken(
                    self._aliases[text], lstrip=t.lstrip, rstrip=t.rstrip, normalized=t.normalized
                )
                for text, t in special.items()
            ]
        )
        self._real_ids = {
            self._encoder.token_to_id(alias): tokenizer.token_to_id(text)
            for text, alias in self._aliases.items()
        }

    def encode(self, messages: list[Message]) -> list[int]:
        """The conversation so far, and the start of the assistant's turn."""
        hidden = [m | {"content": self._spellings.sub(self._hide, m["content"])} for m in messages]
        variables: dict[str, Any] = {"tools": None, "documents": None, **self._named}
        try:
            text = self._template.render(messages=hidden, add_generation_prompt=True, **variables)
        except Exception as error:  # a template is a program, and can fail in any way
            raise ValueError(f"the model's chat template failed: {error}") from error
        text = self._spellings.sub(lambda found: self._aliases[found[0]], text)
        text = re.sub(
            f"{self._mark}([0-9a-f]+);", lambda found: bytes.fromhex(found[1]).decode(), text
        )
        ids = self._encoder.encode(text, add_special_tokens=False).ids
        return [self._real_ids.get(i, i) for i in ids]

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=True))

    def _hide(self, found: re.Match[str]) -> str:
        return f"{self._mark}{found[0].encode().hex()};"
