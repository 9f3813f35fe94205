"""torch.ops.phi, from the ops' schemas."""

import ctypes as c
import functools
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch._higher_order_ops import effects

from . import _autograd, _dtypes, _symbolic
from ._schema import Argument, Schema, identifier

if TYPE_CHECKING:
    from ._binding import Op

_library = torch.library.Library("phi", "FRAGMENT")

_TYPES = {
    "bool": "bool",
    "int": "int",
    "int64_t": "SymInt",
    "float": "float",
    "double": "float",
    "Scalar": "Scalar",
    "IntArray": "SymInt[1]",  # which also takes one number
    "DataType": "ScalarType",
}


class Operator(NamedTuple):
    """What _tracing.py needs of an op, in plain values that TorchDynamo can read."""

    overload: Any
    untraced: Callable[..., Any]  # the function, hidden from TorchDynamo
    input_names: tuple[str, ...]
    number_dtypes: tuple[Any, ...]  # for each input, what a plain number becomes, or None
    defaults: tuple[Any, ...]  # of the attributes
    attribute_types: tuple[str, ...]
    output_names: tuple[str, ...]
    written_inputs: tuple[int | None, ...]  # for each output, the input that it is in place of


defined: dict[str, Operator] = {}


def _written_inputs(schema: Schema) -> list[int | None]:
    names = [a.name for a in schema.inputs]
    return [names.index(identifier(a.may_alias)) if a.is_in_place else None for a in schema.outputs]


def _default_of(argument: Argument) -> str:
    """None stands for a default that PyTorch's schemas cannot spell."""
    value = argument.default
    text = repr(list(value) if isinstance(value, tuple) else value)
    is_plain = re.fullmatch(r"True|False|'[\w -]*'|[-+.e\d]+|\[[-\d, ]*\]", text, re.ASCII)
    is_other_list = argument.type in ("vector<string>", "vector<bool>")
    return text if is_plain and not is_other_list and argument.type != "DataType" else "None"


def _type_of(attribute: Argument) -> str:
    item = attribute.type.removeprefix("vector<").removesuffix(">")
    text = _TYPES.get(item, "str")
    if item != attribute.type:
        text += "[1]" if text in ("int", "SymInt") else "[]"
    return text + "?" * (attribute.is_optional and _default_of(attribute) == "None")


def _signature(schema: Schema) -> str:
    """An output that is in place of an input is not returned, and marks that input as written."""
    written = _written_inputs(schema)
    types = [
        "Tensor" + f"(a{i}!)" * (i in written) + "[]" * a.is_list + "?" * a.is_optional
        for i, a in enumerate(schema.inputs)
    ] + [_type_of(a) for a in schema.attributes]
    arguments = schema.inputs + schema.attributes
    # Only those after the last required one may have defaults.
    last_required = max((i for i, a in enumerate(arguments) if not a.is_optional), default=-1)
    parameters = [
        f"{kind} {a.name}" + (f"={_default_of(a)}" if i > last_required else "")
        for i, (kind, a) in enumerate(zip(types, arguments, strict=True))
    ]
    returned = [a for a in schema.outputs if not a.is_in_place]
    keywords = [f"bool {a.name}=True" for a in returned if a.is_optional]
    keywords += ["Device? device=None"] * schema.takes_device
    parameters += ["*", *keywords] if keywords else []
    results = ", ".join("Tensor" + "?" * a.is_optional for a in returned)
    return f"({', '.join(parameters)}) -> {results if len(returned) == 1 else f'({results})'}"


def _returned(schema: Schema, outputs: Any) -> Any:
    kept = [o for o, a in zip(outputs, schema.outputs, strict=True) if not a.is_in_place]
    return tuple(kept) if len(kept) > 1 else next(iter(kept), None)


def _kernel(op: "Op") -> Callable[..., Any]:
    schema = op.schema

    def run(*arguments: Any, **keywords: Any) -> Any:
        if schema.takes_device:
            keywords["device"] = keywords.get("device") or torch.device("cpu")
        outputs = op.run(*arguments, **keywords)
        return _returned(schema, [outputs] if len(schema.outputs) == 1 else outputs)

    is_plain = not schema.takes_device and not any(a.is_in_place for a in schema.outputs)
    return (lambda *arguments, **keywords: op.run(*arguments, **keywords)) if is_plain else run


def _fix_offset(written: Any) -> None:
    """Inductor takes a symbolic offset of a view that is written to be 0, and would write to the
    wrong place. So the sizes that the offset depends on are fixed."""
    offset = written.storage_offset()
    if isinstance(offset, torch.SymInt):
        symbols = offset.node.expr.free_symbols
        base = written if written._base is None else written._base
        for size in (*base.shape, offset):
            if isinstance(size, torch.SymInt) and size.node.expr.free_symbols & symbols:
                int(size)


def _fake(op: "Op", *given: Any, device: Any = None, **wanted: bool) -> Any:
    schema = op.schema
    given += (None,) * (len(schema.inputs) + len(schema.attributes) - len(given))
    inputs = [[x] if isinstance(x, torch.Tensor) else x or [] for x in given[: len(schema.inputs)]]
    pairs = list(zip(inputs, schema.inputs, strict=True))
    devices = (x.device for tensors, a in pairs if not a.may_be_on_host for x in tensors)
    device = next(devices, device or torch.device("cpu"))

    for written in _written_inputs(schema):
        for x in inputs[written] if written is not None else ():
            _fix_offset(x)

    def attribute(value: Any, argument: Argument) -> Any:
        """A size stays symbolic. Anything else, such as an axis, is fixed by the trace."""
        if argument.type == "DataType":
            return _dtypes.name_of(value)
        is_size = argument.type == "int64_t" or (
            argument.type == "IntArray" and schema.takes_device
        )
        return value if is_size else _symbolic.fixed(value)

    sizes = [[x.shape for x in tensors] for tensors in inputs]
    attributes = list(map(attribute, given[len(schema.inputs) :], schema.attributes))

    def shapes(host_value: int, concrete: Any) -> Any:
        """An input on the host may decide a shape. It reads as `host_value` and then zeros."""
        described, kept_alive = [], []
        for (tensors, argument), shapes in zip(pairs, concrete[: len(sizes)], strict=True):
            row = []
            for x, shape in zip(tensors, shapes, strict=True):
                address = 0
                if argument.may_be_on_host:
                    kept_alive.append((c.c_int64 * (2 * torch.Size(shape).numel() + 1))(host_value))
                    address = c.addressof(kept_alive[-1])
                row.append((_dtypes.CODES[str(_dtypes.name_of(x.dtype))], shape, address))
            described.append(tuple(row))
        return op.shapes(tuple(described), concrete[len(sizes) :])

    def kept_shapes(host_value: int, concrete: Any) -> Any:
        return tuple(
            shape if wanted.get(a.name, True) and not a.is_in_place else None
            for shape, a in zip(shapes(host_value, concrete), schema.outputs, strict=True)
        )

    outputs = _symbolic.infer(
        functools.partial(kept_shapes, 0), functools.partial(kept_shapes, 1), [*sizes, *attributes]
    )
    return _returned(
        schema,
        [
            found
            and torch.empty(found[1], dtype=getattr(torch, _dtypes.NAMES[found[0]]), device=device)
            for found in outputs
        ],
    )


def define(name: str, op: "Op") -> None:
    schema = op.schema
    # Nothing says whether a plug-in's op draws from the generator, so any of them may.
    is_random = op.is_of_a_plugin or any(
        a.name in ("seed", "seeds") for a in schema.inputs + schema.attributes
    )
    tags = [torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides]
    tags += [torch.Tag.nondeterministic_seeded] * is_random
    # Such an input is copied to the host, which a graph cannot wait for.
    tags += [torch.Tag.cudagraph_unsafe] * any(
        a.may_be_on_host and not a.is_optional for a in schema.inputs
    )
    _library.define(name + _signature(schema), tags=tags)
    overload = getattr(torch.ops.phi, name).default
    written = _written_inputs(schema)
    run = _kernel(op)
    _library.impl(name, run, "CompositeExplicitAutograd")
    _library.impl(name, _autograd.kernel(overload, run, written), "Autograd", with_keyset=True)
    torch.library.register_fake(overload, functools.partial(_fake, op), lib=_library)
    if is_random or op.is_collective:
        torch.fx.node.has_side_effect(overload)
    if op.is_collective:
        # Or Inductor would put each where its result is needed, which may differ between ranks.
        effects._register_effectful_op(overload, effects._EffectType.ORDERED)
    defined[name] = Operator(
        overload,
        torch._disable_dynamo(lambda *arguments, **keywords: op.run(*arguments, **keywords)),
        tuple(a.name for a in schema.inputs),
        tuple(a.number_dtype and getattr(torch, a.number_dtype) for a in schema.inputs),
        tuple(a.default for a in schema.attributes),
        tuple(a.type for a in schema.attributes),
        tuple(a.name for a in schema.outputs),
        tuple(written),
    )
