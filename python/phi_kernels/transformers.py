"""libphi under a Transformers model: `print(accelerate(model))`."""

import functools
import sys
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import (
    AttentionInterface,
    AttentionMaskInterface,
    LogitsProcessor,
    PreTrainedModel,
)

from . import functional

__all__ = ["Report", "Sampler", "accelerate"]

_NAME = "libphi"  # as an attn_implementation
# Their attention is plain, and their norms multiply by the weight, unlike Gemma's.
_FAMILIES = {
    "llama": "Llama",
    "mistral": "Mistral",
    "mixtral": "Mixtral",
    "qwen2": "Qwen2",
    "qwen2_moe": "Qwen2Moe",
    "qwen3": "Qwen3",
    "qwen3_moe": "Qwen3Moe",
}
_NORMS = {
    f"transformers.models.{family}.modeling_{family}.{prefix}RMSNorm"
    for family, prefix in _FAMILIES.items()
}
_DTYPES = (torch.float32, torch.float16, torch.bfloat16)
_MOST_HEAD_SIZE = 256


@dataclass
class Report:
    """What `accelerate` did. Print it for a summary."""

    changed: dict[str, str] = field(default_factory=dict)  # each module's kind, by its name
    left_alone: dict[str, str] = field(default_factory=dict)  # the reason, by the module's name

    def __str__(self) -> str:
        kinds = ", ".join(
            f"{count} {kind}" for kind, count in Counter(self.changed.values()).items()
        )
        lines = [f"Modules on libphi: {kinds or 'none'}."]
        for reason, count in Counter(self.left_alone.values()).items():
            first = next(name for name, why in self.left_alone.items() if why == reason)
            lines.append(f"Left alone: {first}{f' and {count - 1} more' * (count > 1)}: {reason}.")
        return "\n".join(lines)


def _can_run(x: Any, *others: Any) -> bool:
    """Whether libphi gives what PyTorch would. It does not for gradients, vmap or autocast."""
    tensors = [x, *(other for other in others if other is not None)]
    return (
        x.dtype in _DTYPES
        and x.device.type in ("cpu", "cuda")
        and all(t.dtype == x.dtype and t.device == x.device for t in tensors)
        and not (torch.is_grad_enabled() and any(t.requires_grad for t in tensors))
        and torch.autograd.forward_ad._current_level < 0
        and not torch._C._are_functorch_transforms_active()
        and not torch.is_autocast_enabled(x.device.type)
    )


class Linear(torch.nn.Linear):  # type: ignore[misc]
    def forward(self, input: Any) -> Any:
        if not (_can_run(input, self.weight, self.bias) and self.weight.stride(-1) == 1):
            return super().forward(input)
        return functional.linear(input.contiguous(), self.weight, self.bias)


@functools.cache
def _on_libphi(norm: Any) -> Any:
    """A subclass, so that the module keeps its parameters, hooks and name."""

    def forward(self: Any, hidden_states: Any) -> Any:
        if not _can_run(hidden_states, self.weight):
            return norm.forward(self, hidden_states)
        return functional.rms_norm(hidden_states.contiguous(), self.weight, self.variance_epsilon)

    def reduce(self: Any) -> Any:
        return _new_norm, (norm,), self.__getstate__()

    members = {"forward": forward, "__reduce__": reduce, "__module__": __name__}
    return type(norm.__name__, (norm,), members)


def _new_norm(norm: Any) -> Any:
    """For pickle, which cannot find the subclass by its name."""
    return object.__new__(_on_libphi(norm))


_sdpa = AttentionInterface()["sdpa"]


def _attend_with_weights(
    module: Any, query: Any, key: Any, value: Any, mask: Any, causal: bool, options: Any
) -> Any:
    """By the model's own plain attention, which adds its mask to the scores."""
    if causal:
        mask = query.new_ones(1, 1, query.shape[2], key.shape[2], dtype=torch.bool).tril()
    if mask is not None and mask.dtype == torch.bool:
        mask = query.new_zeros(mask.shape).masked_fill(~mask, torch.finfo(query.dtype).min)
    plain = sys.modules[type(module).__module__].eager_attention_forward
    return plain(module, query, key, value, mask, **options)


def _attend(
    module: Any, query: Any, key: Any, value: Any, attention_mask: Any, **options: Any
) -> Any:
    is_plain = not options.get("dropout") and options.get("position_bias") is None
    mask_fits = attention_mask is None or not attention_mask.requires_grad
    wants_weights = options.get("output_attentions")
    if not (wants_weights or (is_plain and mask_fits and _can_run(query, key, value))):
        return _sdpa(module, query, key, value, attention_mask, **options)

    # The masks are those made for SDPA. There is none if the first query is at the first key, and
    # a static cache then has unwritten keys after the last.
    queries = query.shape[2]
    is_causal = options.get("is_causal")
    is_causal = getattr(module, "is_causal", True) if is_causal is None else is_causal
    causal = bool(is_causal and attention_mask is None and queries > 1)
    if wants_weights:
        return _attend_with_weights(module, query, key, value, attention_mask, causal, options)
    if causal:
        key, value = key[:, :, :queries], value[:, :, :queries]
    if attention_mask is not None and attention_mask.stride(-1) != 1:
        attention_mask = attention_mask.contiguous()
    scale = options.get("scaling")
    out = functional.attention(query, key, value, attention_mask, causal=causal, scale=scale)
    return out.transpose(1, 2), None


AttentionInterface.register(_NAME, _attend)
AttentionMaskInterface.register(_NAME, AttentionMaskInterface()["sdpa"])


def _objection_to_attention(model: Any) -> str | None:
    if not isinstance(model, PreTrainedModel):
        return "the model is not one of Transformers'"
    config = model.config
    if config.model_type not in _FAMILIES:
        return f"the attention of {config.model_type} models is not supported"
    head_size = (
        getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    )
    if head_size > _MOST_HEAD_SIZE:
        return f"its heads are larger than {_MOST_HEAD_SIZE}"
    if getattr(config, "output_attentions", False):
        return "the model returns its attention weights"
    if model.dtype not in _DTYPES:
        return f"it is in {model.dtype}"
    return None


def _replacement(module: Any) -> Any:
    kind: Any = type(module)
    if kind.__module__ == __name__:
        return kind
    if kind is torch.nn.Linear:
        return Linear
    return _on_libphi(kind) if f"{kind.__module__}.{kind.__name__}" in _NORMS else None


def _objection_to_layer(module: Any) -> str | None:
    if _replacement(module) is None:
        return f"{type(module).__name__} is not supported"
    if "forward" in vars(module):
        return "another library has replaced its forward method"
    if type(module.weight) is not torch.nn.Parameter:
        return f"its weight is a {type(module.weight).__name__}"
    return None if module.weight.dtype in _DTYPES else f"it is in {module.weight.dtype}"


def accelerate(model: Any) -> Report:
    """Moves a Llama, Mistral or Qwen model's attention, norms and linear layers to libphi.

    Of any other model it moves the linear layers. No weight is copied or changed. A call that
    needs a gradient, or runs under autocast, still goes to PyTorch.
    """
    report = Report()
    attention_objection = _objection_to_attention(model)
    if attention_objection is None:
        model.set_attn_implementation(_NAME)
        if model.config._attn_implementation != _NAME:
            attention_objection = "the model does not let its attention be replaced"

    for name, module in model.named_modules():
        kind = type(module).__name__
        if kind.endswith("Attention"):
            label, objection = "attention", attention_objection
        elif isinstance(module, torch.nn.Linear) or kind.endswith(("Linear", "Norm", "Conv1D")):
            label = "linear" if isinstance(module, torch.nn.Linear) else "norm"
            objection = _objection_to_layer(module)
            if objection is None:
                module.__class__ = _replacement(module)
        else:
            continue
        (report.changed if objection is None else report.left_alone)[name] = objection or label
    return report


class Sampler(LogitsProcessor):  # type: ignore[misc]
    """Draws each token with libphi, and rules out the rest, so use it with do_sample=False.

    The settings are those of `functional.sample`. With `seeds`, a token's position picks its draw.
    """

    def __init__(self, temperature: Any = None, **settings: Any) -> None:
        self._settings = {"temperature": temperature, **settings}

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        offsets = None if self._settings.get("seeds") is None else input_ids.shape[1]
        ids = functional.sample(scores, offsets=offsets, **self._settings)
        return torch.full_like(scores, -torch.inf).scatter_(1, ids[:, None], 0)
