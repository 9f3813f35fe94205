"""A request's settings: the model's own, from generation_config.json, under the user's options."""

from argparse import Namespace
from typing import Any

from model_folder import ModelFolder, Settings

USUAL_MAX_TOKENS = 1024
# As in Transformers, where the model does not say.
USUAL_SAMPLING = {"temperature": 1.0, "top_k": 50, "top_p": 1.0, "min_p": 0.0}
# These would change a reply. Each is refused unless it is empty, or has this value.
NOT_FOLLOWED = {
    **dict.fromkeys(["num_beams", "typical_p", "guidance_scale", "encoder_repetition_penalty"], 1),
    **dict.fromkeys(["epsilon_cutoff", "eta_cutoff", "top_h", "penalty_alpha", "dola_layers"]),
    **dict.fromkeys(["no_repeat_ngram_size", "min_length", "min_new_tokens", "stop_strings"]),
    **dict.fromkeys(["bad_words_ids", "suppress_tokens", "begin_suppress_tokens", "sequence_bias"]),
    **dict.fromkeys(["forced_bos_token_id", "forced_eos_token_id", "watermarking_config"]),
    "exponential_decay_length_penalty": None,
}


def request_settings(
    folder: ModelFolder, options: Namespace, end_token: int | None
) -> dict[str, Any]:
    config = Settings(folder, "config.json")
    file = "generation_config.json"
    saved = Settings(folder, file) if folder.find(file) else config
    saved.allow_only(NOT_FOLLOWED, *saved.values.keys() - NOT_FOLLOWED.keys())

    stop = saved.get("eos_token_id", (int, list), config.get("eos_token_id", (int, list), []))
    settings = {
        "stop": (stop if isinstance(stop, list) else [stop])
        + [end_token] * (end_token is not None),
        "max_tokens": options.max_tokens or saved.count("max_new_tokens") or USUAL_MAX_TOKENS,
        "repetition_penalty": options.repetition_penalty
        or saved.get("repetition_penalty", (int, float), 1),
    }
    chosen = {key: getattr(options, key, None) for key in USUAL_SAMPLING}
    chosen = {key: value for key, value in chosen.items() if value is not None}
    if chosen or saved.get("do_sample", bool):
        settings |= {
            key: saved.get(key, (int, float), usual) for key, usual in USUAL_SAMPLING.items()
        }
    return settings | chosen
