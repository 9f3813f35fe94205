"""Writes ops.pyi, from the schemas, to the path given. The build runs it."""

import re
import sys
import textwrap
from pathlib import Path

from . import _binding, _libraries
from ._schema import Argument, Schema

_PREAMBLE = """\
from collections.abc import Sequence
from typing import Any, TypeAlias, overload

Tensor: TypeAlias = Any  # an array that supports DLPack; results are of the inputs' library
DType: TypeAlias = object  # a name such as "float16", or a NumPy or PyTorch dtype
"""


def _definitions(schema: Schema) -> list[str]:
    """A required argument that follows an optional one takes overloads: by position, or by name."""
    arguments, late = schema.inputs + schema.attributes, schema.late_required()

    def with_keywords_from(index: int) -> str:
        positional = [a for a in arguments[:index] if not a.is_optional]
        defaults = arguments[arguments.index(positional[-1]) + 1 if positional else 0 :]

        def default_of(argument: Argument) -> str | None:
            return "..." if argument.is_optional and argument in defaults else None

        return schema.definition(
            default_of, arguments[index].name if index < len(arguments) else ""
        )

    starts = [len(arguments), *(arguments.index(a) for a in reversed(late))]
    lines = [with_keywords_from(start) for start in starts]
    for synonym, argument in schema.synonyms.items():
        if not argument.is_optional:
            lines += [
                re.sub(rf"\b{argument.name}: [^,]*, ", "", line).replace(
                    f"{synonym}: {argument.annotation} | None = None",
                    f"{synonym}: {argument.annotation}",
                )
                for line in lines
                if f"*, {argument.name}:" in line
            ]
    return lines if len(lines) == 1 else [f"@overload\n{line}" for line in lines]


def main() -> None:
    parts = [_PREAMBLE]
    for name in _libraries.own.op_names():
        _, schema = _binding.find(_libraries.own, name)
        escaped = schema.docstring().replace("\\", "\\\\").replace('"""', "'''")
        body = textwrap.indent(f'"""{escaped}\n"""', " " * 4)
        parts += [f"{definition}\n{body}\n" for definition in _definitions(schema)]
        parts += [f"{alias} = {schema.name}\n" for alias in schema.aliases]
    parts.append("def _add_ops_of(library: Any) -> None: ...\n")
    Path(sys.argv[1]).write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
