"""An op's schema, and the Python signature and docstring that it implies."""

import keyword
import re
import textwrap
from dataclasses import dataclass
from typing import Any

from . import _abi

_ANNOTATIONS = {
    "Tensor": "Tensor",
    "bool": "bool",
    "int": "int",
    "int64_t": "int",
    "float": "float",
    "double": "float",
    "Scalar": "float",
    "IntArray": "Sequence[int] | int",
    "DataType": "DType",
}


def identifier(name: str) -> str:
    cleaned = re.sub(r"\W|^(?=\d)", "_", name)
    return cleaned + "_" if keyword.iskeyword(cleaned) else cleaned


@dataclass(frozen=True)
class Argument:
    name: str
    doc: str
    type: str
    flags: int
    default: object
    may_alias: str

    @staticmethod
    def read(array: Any, count: int) -> list["Argument"]:
        return [
            Argument(
                identifier(a.name.decode()),
                a.doc.decode(),
                a.type.decode(),
                a.flags,
                a.default_value.to_python(),
                a.may_alias.decode(),
            )
            for a in array[:count]
        ]

    @property
    def is_optional(self) -> bool:
        return bool(self.flags & _abi.OPTIONAL)

    @property
    def is_list(self) -> bool:
        return bool(self.flags & _abi.LIST)

    @property
    def may_be_on_host(self) -> bool:
        return bool(self.flags & _abi.MAY_BE_ON_HOST)

    @property
    def is_in_place(self) -> bool:
        return bool(self.flags & _abi.IN_PLACE)

    @property
    def annotation(self) -> str:
        item = self.type.removeprefix("vector<").removesuffix(">")
        text = _ANNOTATIONS.get(item, "str")
        if self.is_list or item != self.type:
            text = f"Sequence[{text}]"
        return f"{text} | None" if self.type == "Tensor" and self.is_optional else text


class Schema:
    def __init__(self, raw: _abi.Schema) -> None:
        self.name = identifier(raw.name.decode())
        self.aliases = [identifier(alias.decode()) for alias in raw.aliases[: raw.alias_count]]
        self.doc: str = raw.doc.decode()
        self.inputs = Argument.read(raw.inputs, raw.input_count)
        self.attributes = Argument.read(raw.attributes, raw.attribute_count)
        self.outputs = Argument.read(raw.outputs, raw.output_count)
        # Whether a call can lack a tensor that says where it runs.
        self.takes_device = all(
            a.flags & (_abi.OPTIONAL | _abi.MAY_BE_ON_HOST) for a in self.inputs
        )

    def definition(self, default_text: str) -> str:
        """The def line. A default is written as default_text, formatted with the argument."""
        parameters = []
        after_default = False
        for argument in self.inputs + self.attributes:
            # Python allows no required parameter after an optional one, so None means missing.
            after_default |= argument.is_optional
            default = " = " + default_text.format(argument) if after_default else ""
            parameters.append(f"{argument.name}: {argument.annotation}{default}")
        keywords = [f"{output.name}: Tensor | None = None" for output in self.outputs]
        keywords += ["device: object = None"] * self.takes_device
        parameters += ["*", *keywords] if keywords else []
        results = ", ".join(output.annotation for output in self.outputs)
        result = results if len(self.outputs) == 1 else f"tuple[{results or '()'}]"
        return f"def {self.name}({', '.join(parameters)}) -> {result}:"

    def docstring(self) -> str:
        def section(title: str, lines: list[str]) -> str:
            wrapped = (
                textwrap.fill(line, 92, initial_indent=" " * 4, subsequent_indent=" " * 8)
                for line in lines
            )
            return "\n".join([title, *wrapped])

        arguments = [
            f"{a.name}{'' if a.is_optional else ' (required)'}: {a.doc}"
            for a in self.inputs + self.attributes
        ]
        arguments += ['device: "cpu", the default, "cuda" or "cuda:N".'] * self.takes_device
        results = [f"{output.name}: {output.doc}" for output in self.outputs]
        return "\n\n".join(
            [
                textwrap.fill(self.doc, 92),
                section("Args:", arguments),
                section("Returns (each may also be passed in by name):", results),
            ]
        )
