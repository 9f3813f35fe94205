"""From a conversation to token ids, by the model's own template. A ValueError names a bad file."""

import json
import re
import uuid
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NoReturn

from chat_tokenizer import ChatTokenizer
from jinja2 import Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from model_folder import ModelFolder, Settings
from tokenizers import AddedToken, Tokenizer

Message = dict[str, str]


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def _read_template(folder: ModelFolder) -> Template:
    source = Settings(folder, "tokenizer_config.json").get("chat_template", (str, list))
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
            # These tags only mark the assistant's turns, for training.
            source = re.sub(r"({%-?\s*(?:end)?)generation(\s*-?%})", r"\1with\2", str(source))
            return jinja.from_string(source)
    except (TemplateError, UnicodeDecodeError) as error:
        raise ValueError(f"{folder.name_of('')}: its chat template is damaged: {error}") from error
    raise ValueError(f"{folder.name_of('')} has no chat template; use the model's instruct version")


def _any_of(texts: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)")


class ChatFormat:
    """Only the template can write a marker, such as a special token. In a message it is plain text.

    So a copy of the tokeniser ignores the markers' spellings, and learns a random alias for each.
    Aliases replace the spellings that the template wrote, while those in messages are hidden.
    """

    def __init__(self, folder: ModelFolder) -> None:
        self._template = _read_template(folder)
        self.tokenizer = ChatTokenizer(folder)
        markers, plain = self.tokenizer.markers, self.tokenizer.tokenizer
        self._markers, self._special = _any_of(markers), _any_of(self.tokenizer.special)
        self._mark = uuid.uuid4().hex
        self._aliases = {text: f"<{self._mark}:{i}>" for i, text in enumerate(markers)}
        self._encoder = encoder = Tokenizer.from_str(plain.to_str())
        encoder.add_special_tokens(list(markers.values()))
        encoder.encode_special_tokens = True
        encoder.add_tokens(
            [
                AddedToken(
                    self._aliases[text],
                    single_word=t.single_word,
                    lstrip=t.lstrip,
                    rstrip=t.rstrip,
                    normalized=t.normalized,
                )
                for text, t in markers.items()
            ]
        )
        self._real_ids = {
            encoder.token_to_id(alias): plain.token_to_id(text)
            for text, alias in self._aliases.items()
        }
        if self._mark not in self._render([{"role": "user", "content": self._mark}]):
            raise ValueError(f"{folder.name_of('')}: its chat template leaves out the user's text")
        self.encode([{"role": "user", "content": "Hello"}])  # so that a refusal comes early

    def encode(self, messages: list[Message]) -> list[int]:
        """The conversation so far, and the start of the assistant's turn."""
        text = self._render([message | {"content": self._hidden(message)} for message in messages])
        text, count = self._markers.subn(lambda found: self._aliases[found[0]], text)
        text = re.sub(
            f"{self._mark}([0-9a-f]+);", lambda found: bytes.fromhex(found[1]).decode(), text
        )
        ids = self._encoder.encode(text, add_special_tokens=False).ids
        if sum(i in self._real_ids for i in ids) != count:
            raise ValueError(
                "tokenizer.json would turn the template's special tokens into text; "
                'set their "normalized" and "single_word" to false'
            )
        return [self._real_ids.get(i, i) for i in ids]

    def _hidden(self, message: Message) -> str:
        """The model's own markers stay, since a template may look for them in its turns."""
        spellings = self._special if message["role"] == "assistant" else self._markers
        return spellings.sub(
            lambda found: f"{self._mark}{found[0].encode().hex()};", message["content"]
        )

    def _render(self, messages: list[Message]) -> str:
        variables: dict[str, Any] = {"tools": None, "documents": None, **self.tokenizer.named}
        try:
            return str(
                self._template.render(messages=messages, add_generation_prompt=True, **variables)
            )
        except Exception as error:  # a template is a program, and can fail in any way
            raise ValueError(f"the model's chat template failed: {error}") from error
