"""How a model makes its vectors, from the files of sentence-transformers.

It reads both the Hub's older form and today's. Whatever it cannot follow, it refuses by name.
"""

from dataclasses import dataclass

import numpy as np
from model_folder import ModelFolder, Settings
from numpy.typing import NDArray

# The older form has a flag for each, and joins their vectors in this order.
POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
USUAL_ENCODER = {
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_output_name": "token_embeddings",
}
USUAL_NORMALIZE = dict.fromkeys(["module_input_name", "module_output_name"], "sentence_embedding")


@dataclass
class Recipe:
    """The defaults are those for a plain BERT folder."""

    encoder: ModelFolder
    poolings: tuple[str, ...] = ("mean",)
    most_tokens: int | None = None
    lowers_case: bool = False
    prompt: str = ""
    normalizes: bool = False
    width: int | None = None

    def finish(self, pooled: NDArray[np.float32]) -> NDArray[np.float32]:
        if self.normalizes:
            pooled = pooled / np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), 1e-12)
        return pooled[:, : self.width]


def read_modules(folder: ModelFolder) -> list[ModelFolder]:
    """The folders of the encoder, the pooling and any normalisation."""
    modules, name = folder.read_json("modules.json", []), folder.name_of("modules.json")
    try:
        kinds = [module["type"].split(".") for module in modules]
        folders = [folder / module["path"] for module in modules]
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"{name}: each module must have a type and a path") from error
    names = [kind[-1] if kind[0] == "sentence_transformers" else ".".join(kind) for kind in kinds]
    if names not in ([], ["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        raise ValueError(
            f"{name}: it lists {', '.join(names)}, but only Transformer, Pooling and "
            "an optional Normalize are supported"
        )
    return folders


def read_poolings(pooling: Settings) -> tuple[str, ...]:
    flagged = [mode for flag, mode in POOLING_FLAGS.items() if pooling.get(flag, bool)]
    modes = pooling.get("pooling_mode", (str, list), flagged) or "mean"
    return (modes,) if isinstance(modes, str) else tuple(map(str, modes))


def read_recipe(folder: ModelFolder) -> Recipe:
    modules = read_modules(folder)
    if not modules:
        return Recipe(folder)
    whole = Settings(folder, "config_sentence_transformers.json")
    if whole.get("model_type", str, "SentenceTransformer") != "SentenceTransformer":
        raise whole.refusal("model_type")
    prompt = ""
    if prompt_name := whole.get("default_prompt_name", str):
        prompt = whole.get("prompts", dict, {}).get(prompt_name)
        if not isinstance(prompt, str):
            raise whole.refusal("default_prompt_name", "but there is no such prompt")

    encoder = Settings(modules[0], "sentence_bert_config.json")
    encoder.allow_only(USUAL_ENCODER, "max_seq_length", "do_lower_case", "unpad_inputs")
    modules[1].require("config.json")
    pooling = Settings(modules[1], "config.json")
    if prompt and not pooling.get("include_prompt", bool, True):
        raise pooling.refusal("include_prompt", "which is not supported with a default prompt")
    for normalize in modules[2:]:
        Settings(normalize, "config.json").allow_only(USUAL_NORMALIZE)
    return Recipe(
        modules[0],
        read_poolings(pooling),
        encoder.count("max_seq_length"),
        encoder.get("do_lower_case", bool, False),
        prompt,
        normalizes=len(modules) > 2,
        width=whole.count("truncate_dim"),
    )
