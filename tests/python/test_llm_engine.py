"""The `llm` program, against Transformers."""

import json
import shutil

import numpy as np
import pytest
from bert_fixtures import assert_refused, edit_json, edit_tensors
from llm_fixtures import VOCABULARY, device_option, prompts, replies, run_llm, save_model, tokens_of

TRAINED = {"original_max_position_embeddings": 32}
QWEN_EXPERTS = {"family": "qwen3_moe", "num_experts": 12, "num_experts_per_tok": 3}
QWEN_EXPERTS |= {"moe_intermediate_size": 40}
MODELS = {
    "llama": {},
    "llama with biases": {"attention_bias": True, "mlp_bias": True, "head_dim": 16},
    "llama, tied and sharded": {"tie_word_embeddings": True, "shard_size": "40KB"},
    "linear": {"rope_parameters": {"rope_type": "linear", "factor": 4.0, "rope_theta": 500.0}},
    "llama3": {
        "head_dim": 32,
        "rope_parameters": TRAINED
        | {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
        | {"rope_theta": 1000.0},
    },
    "yarn": {
        "family": "qwen2",
        "rope_parameters": TRAINED | {"rope_type": "yarn", "factor": 8.0, "rope_theta": 100.0},
    },
    "yarn with every setting": {
        "head_dim": 32,
        "rope_parameters": TRAINED
        | {"rope_type": "yarn", "factor": 8.0, "rope_theta": 100.0, "truncate": False}
        | {"beta_fast": 4.0, "beta_slow": 0.5, "mscale": 2.0, "mscale_all_dim": 0.5},
    },
    "mistral": {"family": "mistral", "sliding_window": 9},
    "qwen2": {"family": "qwen2", "use_sliding_window": True, "sliding_window": 7}
    | {"max_window_layers": 1},
    "qwen3": {"family": "qwen3", "head_dim": 64, "tie_word_embeddings": True},
    "mixtral": {"family": "mixtral", "num_local_experts": 5},
    "mixtral, fused": {"family": "mixtral", "fuses_experts": True, "sliding_window": 9},
    "qwen3_moe": QWEN_EXPERTS | {"mlp_only_layers": [1]},
    "qwen3_moe, renormalised": QWEN_EXPERTS | {"norm_topk_prob": True, "decoder_sparse_step": 2},
    "granitemoe": {"family": "granitemoe", "num_local_experts": 32, "num_experts_per_tok": 8}
    | {"embedding_multiplier": 12.0, "attention_multiplier": 0.2, "residual_multiplier": 0.22}
    | {"logits_scaling": 6.0, "tie_word_embeddings": True},
    "granitemoe, fused": {"family": "granitemoe", "fuses_experts": True, "attention_bias": True},
}


def generate(torch, model, prompt, tokens, **settings):
    made = model.generate(
        torch.tensor([prompt]),
        attention_mask=torch.ones(1, len(prompt)),
        max_new_tokens=tokens,
        eos_token_id=VOCABULARY,  # which is never drawn
        output_logits=True,
        return_dict_in_generate=True,
        **settings,
    )
    return made.sequences[0, len(prompt) :].tolist(), torch.cat(made.logits).numpy()


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    return folder, save_model(folder)


@pytest.fixture
def copy(llama, tmp_path):
    return shutil.copytree(llama[0], tmp_path / "model")


@pytest.mark.parametrize("name", MODELS)
def test_greedy_replies_in_float32_are_those_of_transformers(torch, device, tmp_path, name):
    model = save_model(tmp_path, **MODELS[name])
    assert len(list(tmp_path.glob("*.safetensors"))) > ("sharded" in name)
    # With these limits, prompts take several chunks, and requests wait for a place.
    options = ["--dtype", "float32", "--logits", "--chunk", "24", "--batch", "3"]
    requests = [
        {"prompt": p, "max_tokens": 6 + 3 * i} for i, p in enumerate(prompts(1, 70, 16, 33))
    ]
    [(answers, _)] = replies(tmp_path, [requests], *options, *device_option(device))
    for request, lines in zip(requests, answers, strict=True):
        tokens, logits = generate(torch, model, request["prompt"], request["max_tokens"])
        assert tokens_of(lines) == tokens and lines[-1]["end"] == "max_tokens"
        np.testing.assert_allclose([line["logits"] for line in lines], logits, atol=3e-4)


@pytest.mark.parametrize(("dtype", "error"), [("float16", 0.05), ("bfloat16", 0.4)])
def test_16_bit_logits_are_close(torch, device, llama, dtype, error):
    requests = [{"prompt": prompt, "max_tokens": 2} for prompt in prompts(5, 90, 20)]
    options = ["--dtype", dtype, "--logits", *device_option(device)]
    [(answers, _)] = replies(llama[0], [requests], *options)
    for request, lines in zip(requests, answers, strict=True):
        exact = llama[1](torch.tensor([[*request["prompt"], lines[0]["token"]]])).logits[0, -2:]
        np.testing.assert_allclose([line["logits"] for line in lines], exact.detach(), atol=error)


def test_tied_weights_may_be_saved_as_the_head(tmp_path):
    save_model(tmp_path, tie_word_embeddings=True)
    batch = [{"prompt": [3, 4], "max_tokens": 2}]
    before = replies(tmp_path, [batch], "--logits")
    edit_tensors(
        tmp_path, lambda name, x: (name.replace("model.embed_tokens", "lm_head"), "F32", x)
    )
    assert replies(tmp_path, [batch], "--logits") == before


def test_transformers_4_writes_the_scaling_in_another_form(tmp_path):
    save_model(tmp_path, **MODELS["linear"])
    batch = [{"prompt": prompts(40)[0], "max_tokens": 3}]
    before = replies(tmp_path, [batch], "--logits")
    older = {"rope_scaling": {"type": "linear", "factor": 4}, "rope_theta": 500}
    edit_json(tmp_path / "config.json", rope_parameters=None, **older)
    assert replies(tmp_path, [batch], "--logits") == before


def test_the_repetition_penalty_is_that_of_transformers(torch, device, llama):
    [prompt] = prompts(100)
    batch = [{"prompt": prompt, "max_tokens": 30, "repetition_penalty": p} for p in (1, 1.5)]
    [(answers, _)] = replies(llama[0], [batch], "--dtype", "float32", *device_option(device))
    plain, penalized = map(tokens_of, answers)
    assert plain == generate(torch, llama[1], prompt, 30)[0] != penalized
    assert penalized == generate(torch, llama[1], prompt, 30, repetition_penalty=1.5)[0]


def test_the_seed_decides_a_sampled_reply(llama):
    request = {"prompt": prompts(9)[0], "max_tokens": 20, "temperature": 1}
    [((first, again, other), _)] = replies(llama[0], [[request | {"seed": s} for s in (5, 5, 6)]])
    assert first == again != other


@pytest.mark.parametrize(
    ("dtype", "has_experts", "quantize"),
    [
        *((dtype, False, None) for dtype in ("float32", "float16", "bfloat16")),
        *((dtype, True, None) for dtype in ("float32", "bfloat16")),
        *(("bfloat16", True, scheme) for scheme in ("int4", "fp8")),
    ],
)
def test_a_request_gets_the_same_bits_in_any_batch_and_with_any_chunks(
    device, tmp_path, dtype, has_experts, quantize
):
    # On the GPU, the prompt spans several splits of keys, and linear takes several tile shapes.
    length, crowds = (1100, (1, 7, 40, 200)) if device == "cuda" else (70, (1, 9))
    sizes = {"hidden_size": 384, "intermediate_size": 2400} if device == "cuda" else {}
    family = QWEN_EXPERTS | {"mlp_only_layers": [1]} if has_experts else {"family": "qwen3"}
    if has_experts and device == "cuda":
        family["moe_intermediate_size"] = 520
    save_model(tmp_path, head_dim=64, max_position_embeddings=2048, **family, **sizes)
    own = {
        "prompt": prompts(length)[0],
        "max_tokens": 12,
        "temperature": 3,
        "top_p": 0.9,
        "seed": 7,
    }
    random = np.random.default_rng(3)

    def lines_among(others, chunk):
        batch = [
            {"prompt": random.integers(VOCABULARY, size=random.integers(1, 60)).tolist()}
            | {"max_tokens": int(random.integers(1, 30))}
            for _ in range(others)
        ]
        batch.insert(others // 2, own)
        options = ["--dtype", dtype, "--logits", "--chunk", str(chunk), "--batch", "150"]
        options += ["--quantize", quantize, "--cache-dtype", "e4m3"] if quantize else []
        [(answers, _)] = replies(tmp_path, [batch], *options, *device_option(device))
        return answers[others // 2]

    alone = lines_among(0, 2048)
    assert len({tuple(line["logits"]) for line in alone}) == 12
    for others, chunk in [(0, 1), (0, 37), *zip(crowds, (100, 2048, 64, 700), strict=False)]:
        assert lines_among(others, chunk) == alone, (others, chunk)


def test_a_prompt_that_continues_the_last_reply_skips_what_is_cached(device, llama):
    first = {"prompt": prompts(50)[0], "max_tokens": 5}
    options = ["--dtype", "float32", "--chunk", "8", *device_option(device)]
    [([reply], _)] = replies(llama[0], [[first]], *options)
    for prompt in [*first["prompt"], *tokens_of(reply), 7, 8], [*first["prompt"][:45], 7, 8]:
        second = first | {"prompt": prompt}
        [(fresh, fresh_steps)] = replies(llama[0], [[second]], *options)
        _, (continued, steps) = replies(llama[0], [[first], [second]], *options)
        assert continued == fresh and steps == 5 < fresh_steps


def test_requests_share_a_small_cache_and_a_bad_one_fails_alone(device, llama):
    good = [{"prompt": prompt, "max_tokens": 12} for prompt in prompts(30, 3, 40, 17)]
    others = [{"prompt": prompt} for prompt in (prompts(64)[0], [], [VOCABULARY], prompts(60)[0])]
    options = ["--dtype", "float32", *device_option(device)]
    [(roomy, _)] = replies(llama[0], [good], *options)
    [(tight, _)] = replies(llama[0], [others + good], *options, "--cache-tokens", "64")
    assert tight[4:] == roomy
    for [line], piece in zip(tight[:3], ["context of 64", "no tokens", "below 258"], strict=True):
        assert piece in line["error"]
    assert len(tight[3]) == 4 and tight[3][-1]["end"] == "context"


def test_a_stop_token_ends_a_reply(llama):
    request = {"prompt": prompts(8)[0], "max_tokens": 10}
    [([whole], _)] = replies(llama[0], [[request]])
    stop = whole[4]["token"]
    [([cut], _)] = replies(llama[0], [[request | {"stop": [stop]}]])
    assert tokens_of(cut) == tokens_of(whole)[: tokens_of(whole).index(stop) + 1]
    assert cut[-1]["end"] == "stop"


@pytest.mark.parametrize("model", ["llama", "mixtral"])
def test_nan_logits_are_an_error_of_that_request(device, tmp_path, model):
    save_model(tmp_path, model)

    def spoil_one_embedding(name, array):
        array = array.copy()
        if "embed_tokens" in name:
            array[5] = np.nan
        return name, "F32", array

    edit_tensors(tmp_path, spoil_one_embedding)
    batch = [{"prompt": prompt, "max_tokens": 1} for prompt in ([4, 5, 6], [4, 6])]
    [(([bad], [good]), _)] = replies(tmp_path, [batch], *device_option(device))
    assert "NaN" in bad["error"] and good["end"] == "max_tokens"


@pytest.mark.parametrize(
    ("changes", "piece"),
    [
        ({"model_type": "gemma"}, "gemma"),
        ({"architectures": ["LlamaForSequenceClassification"]}, "SequenceClassification"),
        (
            {"model_type": "mixtral", "architectures": None, "num_local_experts": 1},
            "2 of 1 experts",
        ),
        ({"hidden_act": "gelu"}, "hidden_act"),
        ({"rope_scaling": {"rope_type": "longrope"}}, "longrope"),
        ({"rope_scaling": {"rope_type": "yarn"}}, "no factor"),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        ({"num_key_value_heads": 4}, "must divide"),
        ({"head_dim": 512}, "head_dim"),
        (
            {
                "model_type": "mistral",
                "architectures": None,
                "layer_types": ["full_attention", "mamba"],
            },
            "mamba",
        ),
    ],
)
def test_any_other_model_is_refused_by_name(copy, changes, piece):
    edit_json(copy / "config.json", **changes)
    assert_refused(run_llm(copy, [], "--check"), "config.json", piece)


def test_weights_that_do_not_match_name_their_file(tmp_path):
    save_model(tmp_path, shard_size="40KB")
    config, index = tmp_path / "config.json", tmp_path / "model.safetensors.index.json"
    files = json.loads(index.read_bytes())["weight_map"]
    edit_json(config, num_hidden_layers=1)
    assert_refused(run_llm(tmp_path, []), index, "more layers")
    edit_json(config, num_hidden_layers=3)
    assert_refused(run_llm(tmp_path, []), index, "no tensor named model.layers.2.")
    edit_json(config, num_hidden_layers=2, intermediate_size=80)
    assert_refused(run_llm(tmp_path, []), files["model.layers.0.mlp.gate_proj.weight"], "shape")
    (tmp_path / files["model.norm.weight"]).unlink()
    assert_refused(run_llm(tmp_path, []), files["model.norm.weight"], "No such file")
    edit_json(index, weight_map={"model.norm.weight": "../other.safetensors"})
    assert_refused(run_llm(tmp_path, []), index, "not a file of this folder")
