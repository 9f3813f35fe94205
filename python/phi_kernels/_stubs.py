"""Writes ops.pyi, from the schemas, to the path given. The build runs it."""

import sys
import textwrap
from pathlib import Path

from . import _binding, _libraries

_PREAMBLE = """\
from collections.abc import Sequence
from typing import Any, TypeAlias

Tensor: TypeAlias = Any  # an array that supports DLPack; results are of the inputs' library
DType: TypeAlias = object  # a name such as "float16", or a NumPy or PyTorch dtype
"""


def main() -> None:
    parts = [_PREAMBLE]
    for name in _libraries.own.op_names():
        _, schema = _binding.find(_libraries.own, name)
        escaped = schema.docstring().replace("\\", "\\\\").replace('"""', "'''")
        body = textwrap.indent(f'"""{escaped}\n"""', " " * 4)
        parts.append(f"{schema.definition('...')}\n{body}\n")
        parts += [f"{alias} = {schema.name}\n" for alias in schema.aliases]
    parts.append("def _add_ops_of(library: Any) -> None: ...\n")
    Path(sys.argv[1]).write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
