"""A tracer cannot see a kernel run. So under one, phi_kernels.ops calls the op's operator.

TorchDynamo reads these functions itself.
"""

from typing import Any

import torch
from torch.utils import _python_dispatch

from . import _dtypes
from ._operators import defined

_is_dynamo_compiling = torch.compiler.is_dynamo_compiling
_is_jit_tracing, _mode_count = torch._C._is_tracing, torch._C._len_torch_dispatch_stack


def is_tracing() -> Any:
    # The last is for the modes of make_fx(pre_dispatch=True), which are on no stack.
    return (
        _is_dynamo_compiling()
        or _mode_count()
        or _is_jit_tracing()
        or _python_dispatch._is_in_torch_dispatch_mode
    )


def _detached(x: Any) -> Any:
    if isinstance(x, list | tuple):
        return [_detached(item) for item in x]
    return x.detach() if isinstance(x, torch.Tensor) and x.requires_grad else x


def _attribute(value: Any, kind: str) -> Any:
    if kind == "DataType" and not isinstance(value, torch.dtype):
        name = _dtypes.name_of(value)
        return None if name is None or name == "undefined" else getattr(torch, name)
    is_list = kind == "IntArray" or kind.startswith("vector<")
    return [value] if is_list and isinstance(value, int | torch.SymInt) else value


def _store(result: Any, output: Any, label: str) -> None:
    if result is None:
        raise ValueError(f"{label} was given, but this call does not produce it")
    if output.dtype != result.dtype or output.squeeze().shape != result.squeeze().shape:
        raise ValueError(f"{label} must have the result's dtype and shape")
    _detached(output).copy_(result.reshape(output.shape))


def _device_of(device: Any, inputs: Any, outputs: Any) -> Any:
    """Where the call runs, or None if its arrays are not PyTorch's."""
    if device is not None:
        return torch.device(device) if isinstance(device, torch.device) or device != "cpu" else None
    for x in (*inputs, *outputs):
        first = x[0] if isinstance(x, list | tuple) and x else x
        if first is not None and not isinstance(first, bool):
            return first.device if isinstance(first, torch.Tensor) else None
    return None


def trace(name: str, given_device: Any, inputs: Any, attributes: Any, outputs: Any) -> Any:
    operator = defined[name]
    device = _device_of(given_device, inputs, outputs)
    if device is None:
        given = dict(zip(operator.output_names, outputs, strict=True))
        return operator.untraced(*inputs, *attributes, **given)

    arguments = [_detached(x) for x in inputs]
    keywords = {} if any(x is not None for x in inputs) else {"device": device}
    for i, dtype in enumerate(operator.number_dtypes):
        if dtype is not None and not (inputs[i] is None or isinstance(inputs[i], torch.Tensor)):
            if not dtype.is_floating_point and isinstance(inputs[i], float):
                raise TypeError(f"{name}: {operator.input_names[i]} must be a whole number")
            arguments[i] = torch.full((), inputs[i], dtype=dtype, device=device)
    for i, written in enumerate(operator.written_inputs):
        if written is None and outputs[i] is False:
            keywords[operator.output_names[i]] = False
        elif written is not None and outputs[i] is not None and outputs[i] is not inputs[written]:
            _store(arguments[written], outputs[i], f"{name}: {operator.output_names[i]}")
            arguments[written] = _detached(outputs[i]).view(arguments[written].shape)
    for i, kind in enumerate(operator.attribute_types):
        value = attributes[i] if attributes[i] is not None else operator.defaults[i]
        arguments.append(_attribute(value, kind))

    returned = operator.overload(*arguments, **keywords)
    returned = list(returned) if isinstance(returned, tuple | list) else [returned]
    results = []
    for i, written in enumerate(operator.written_inputs):
        result = returned.pop(0) if written is None else inputs[written]
        if isinstance(outputs[i], torch.Tensor):
            if written is None:
                _store(result, outputs[i], f"{name}: {operator.output_names[i]}")
            result = outputs[i]
        results.append(result)
    return results[0] if len(results) == 1 else tuple(results)
