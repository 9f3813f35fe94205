"""An operator takes tensors that need gradients, and a backward pass that reaches it raises."""

from collections.abc import Callable
from typing import Any

import torch

# torch.compile traces the backward pass even if it never runs, so the error has to be an operator.
_library = torch.library.Library("phi", "FRAGMENT")
_library.define("_no_gradient(Tensor grad, SymInt[] size, ScalarType dtype, str op) -> Tensor")
_BACKENDS = torch._C.DispatchKey.CUDA, torch._C.DispatchKey.CPU


def _refuse(grad: Any, size: Any, dtype: Any, op: str) -> Any:
    raise RuntimeError(f"{op} has no backward pass, since libphi is for inference")


_library.impl("_no_gradient", _refuse, "CompositeExplicitAutograd")
torch.library.register_fake(
    "phi::_no_gradient",
    lambda grad, size, dtype, op: grad.new_empty(size, dtype=dtype),
    lib=_library,
)


class _NoBackward(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(
        ctx: Any, op: str, run: Callable[[], Any], written: list[int], *tensors: Any
    ) -> Any:
        ctx.op = op
        ctx.likes = [(x.shape, x.dtype) for x in tensors]
        ctx.mark_dirty(*(dirty := [tensors[i] for i in written]))
        return *run(), *dirty

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        grad = next(grad for grad in grads if grad is not None)
        refusals = (
            torch.ops.phi._no_gradient(grad, *like, ctx.op) if is_needed else None
            for like, is_needed in zip(ctx.likes, ctx.needs_input_grad[3:], strict=True)
        )
        return None, None, None, *refusals


def kernel(
    overload: Any, run_op: Callable[..., Any], written_inputs: list[int | None]
) -> Callable[..., Any]:
    result_count = written_inputs.count(None)

    def below(keys: Any, arguments: Any, keywords: Any) -> Any:
        keys &= torch._C._after_autograd_keyset
        # Going through the dispatcher again would take longer than the op does.
        if keys.highestPriorityTypeId() in _BACKENDS:
            return run_op(*arguments, **keywords)
        with torch._C._AutoDispatchBelowAutograd():
            return overload.redispatch(keys, *arguments, **keywords)

    def at_autograd(keys: Any, *arguments: Any, **keywords: Any) -> Any:
        if not (torch.is_grad_enabled() and torch._C._any_requires_grad(*arguments)):
            return below(keys, arguments, keywords)

        def run() -> Any:
            results = below(keys, arguments, keywords)
            return [results] if result_count == 1 else results or []

        written = [arguments[i] for i in written_inputs if i is not None]
        read = [x for x in torch.utils._pytree.tree_leaves(arguments) if torch.is_tensor(x)]
        tensors = [*written, *(x for x in read if not any(x is w for w in written))]
        results = _NoBackward.apply(overload.name(), run, list(range(len(written))), *tensors)
        return (
            results[:result_count] if result_count > 1 else next(iter(results[:result_count]), None)
        )

    return at_autograd
