"""A request's settings: the model's own, from generation_config.json, under the user's options."""

from argparse import Namespace
from typing import Any

from model_folder import ModelFolder, Settings

USUAL_MAX_TOKENS = 1024
# The value that Transformers takes where a model does not say, and the least and the most.
RANGES = {
    "temperature": (1.0, 0, 10**6),
    "top_k": (50, 0, 2**30),
    "top_p": (1.0, 0, 1),
    "min_p": (0.0, 0, 1),
    "repetition_penalty": (1.0, 0.001, 1000),
}
# These would change a reply. Each is refused unless it is empty, or has this value.
NOT_FOLLOWED = {
    **dict.fromkeys(["num_beams", "typical_p", "guidance_scale", "encoder_repetition_penalty"], 1),
    **dict.fromkeys(["epsilon_cutoff", "eta_cutoff", "top_h", "penalty_alpha", "dola_layers"]),
    **dict.fromkeys(["no_repeat_ngram_size", "min_length", "min_new_tokens", "stop_strings"]),
    **dict.fromkeys(["bad_words_ids", "suppress_tokens", "begin_suppress_tokens", "sequence_bias"]),
    **dict.fromkeys(["forced_bos_token_id", "forced_eos_token_id", "watermarking_config"]),
    **dict.fromkeys(["force_words_ids", "constraints", "token_healing", "max_time"]),
    **dict.fromkeys(["exponential_decay_length_penalty", "encoder_no_repeat_ngram_size"]),
}


def _stop_tokens(saved: Settings) -> list[int]:
    given = saved.get("eos_token_id", (int, list), [])
    tokens = given if isinstance(given, list) else [given]
    if not all(isinstance(token, int) and 0 <= token < 2**30 for token in tokens):
        raise saved.refusal("eos_token_id", "but must be token ids")
    return tokens


def request_settings(
    folder: ModelFolder, options: Namespace, end_token: int | None
) -> dict[str, Any]:
    config = Settings(folder, "config.json")
    file = "generation_config.json"
    saved = Settings(folder, file) if folder.find(file) else config
    saved.allow_only(NOT_FOLLOWED, *saved.values.keys() - NOT_FOLLOWED.keys())

    settings: dict[str, Any] = {}
    for key, (usual, least, most) in RANGES.items():
        settings[key] = saved.get(key, (int, float), usual)
        if not least <= settings[key] <= most:
            raise saved.refusal(key, f"but must be from {least} to {most}")
    chosen = {key: value for key in RANGES if (value := getattr(options, key, None)) is not None}
    if not saved.get("do_sample", bool) and chosen.keys() <= {"repetition_penalty"}:
        settings["temperature"] = 0
    settings["stop"] = _stop_tokens(saved) or _stop_tokens(config)
    settings["stop"] += [] if end_token is None else [end_token]
    settings["max_tokens"] = options.max_tokens or saved.count("max_new_tokens") or USUAL_MAX_TOKENS
    return settings | chosen
