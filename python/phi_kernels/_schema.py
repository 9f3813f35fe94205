"""An op's schema, and the Python signature and docstring that it implies."""

import itertools
import keyword
import re
import textwrap
from collections.abc import Callable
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
# Paddle's Python names for the arguments that its kernels call otherwise, by name and type.
_PADDLE_KEYWORDS = {
    ("dims", "IntArray"): "axis",
    ("dims", "vector<int64_t>"): "axis",
    ("axis", "vector<int>"): "perm",
    ("keep_dim", "bool"): "keepdim",
    ("keepdims", "bool"): "keepdim",
    ("out_dtype", "DataType"): "dtype",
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
    def number_dtype(self) -> str | None:
        """What a plain number becomes, if the input may be one."""
        if self.flags & _abi.OR_FLOAT32:
            return "float32"
        return "int64" if self.flags & _abi.OR_INT64 else None

    @property
    def annotation(self) -> str:
        item = self.type.removeprefix("vector<").removesuffix(">")
        text = _ANNOTATIONS.get(item, "str")
        if self.is_list or item != self.type:
            text = f"Sequence[{text}]"
        text += {"float32": " | float", "int64": " | int", None: ""}[self.number_dtype]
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
        names = {a.name for a in self.inputs + self.attributes + self.outputs}
        self.synonyms = {
            synonym: a
            for a in self.attributes
            if (synonym := _PADDLE_KEYWORDS.get((a.name, a.type))) and synonym not in names
        }

    def definition(
        self, default_of: Callable[[Argument], str | None], first_keyword: str = ""
    ) -> str:
        """The def line. Parameters from first_keyword on cannot be given by position."""
        parameters = []
        for argument in self.inputs + self.attributes:
            default = default_of(argument)
            parameters += ["*"] * (argument.name == first_keyword)
            parameters.append(
                f"{argument.name}: {argument.annotation}{f' = {default}' if default else ''}"
            )
        keywords = [f"{name}: {a.annotation} | None = None" for name, a in self.synonyms.items()]
        keywords += [
            f"{a.name}: Tensor{' | bool' * a.is_optional} | None = None" for a in self.outputs
        ]
        keywords += ["device: object = None"] * self.takes_device
        parameters += ["*"] * bool(keywords and not first_keyword) + keywords
        results = ", ".join(output.annotation for output in self.outputs)
        result = results if len(self.outputs) == 1 else f"tuple[{results or '()'}]"
        return f"def {self.name}({', '.join(parameters)}) -> {result}:"

    def late_required(self) -> list[Argument]:
        """Those that must be given, yet need a default in Python, as they follow one that has."""
        arguments = self.inputs + self.attributes
        late = itertools.dropwhile(
            lambda a: not (a.is_optional or a in self.synonyms.values()), arguments
        )
        return [a for a in late if not a.is_optional]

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
        arguments += [f"{name}: Paddle's name for {a.name}." for name, a in self.synonyms.items()]
        arguments += ['device: "cpu", the default, "cuda" or "cuda:N".'] * self.takes_device
        results = [f"{output.name}: {output.doc}" for output in self.outputs]
        return "\n\n".join(
            [
                textwrap.fill(self.doc, 92),
                section("Args:", arguments),
                section(
                    "Returns (each may be passed in by name; False leaves out an optional one):",
                    results,
                ),
            ]
        )
