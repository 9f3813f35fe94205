"""The `llm` program on quantised weights, against Transformers on the dequantised ones."""

import json

import numpy as np
import pytest
from bert_fixtures import assert_refused, edit_json
from llm_fixtures import device_option, prompts, replies, run_chat, run_llm, save_model
from quant_fixtures import (
    half_model,
    safetensors,
    save_awq,
    save_compressed_tensors,
    save_fp8_blocks,
    save_gptq,
    torch,
)

# As shares of the logits' size: float16's error, and that of activations or a cache in e4m3. A
# weight that is misread gives about 1.
EXACT, IN_E4M3 = 0.004, 0.12
INT4 = {"num_bits": 4, "strategy": "group", "group_size": 32}
E4M3 = {"num_bits": 8, "type": "float"}
EXPERTS = {"family": "qwen3_moe", "num_experts": 4, "num_experts_per_tok": 4}
EXPERTS |= {"moe_intermediate_size": 128}


def error_of(folder, reference, *options):
    requests = [{"prompt": prompt, "max_tokens": 2} for prompt in prompts(5, 40)]
    [(answers, _)] = replies(folder, [requests], "--logits", *options)
    ours = np.array([[line["logits"] for line in lines] for lines in answers])
    with torch.no_grad():
        exact = np.array(
            [
                reference(torch.tensor([[*request["prompt"], lines[0]["token"]]]))
                .logits[0, -2:]
                .numpy()
                for request, lines in zip(requests, answers, strict=True)
            ]
        )
    return np.linalg.norm(ours - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"sym": False, "group_size": 64},
        {"sym": False, "bits": 8, "group_size": -1},
        {"sym": False, "desc_act": True},
        {"group_size": 96},
        {"sym": False, "checkpoint_format": "gptq_v2", "stores_less_one": False},
        {"stores_less_one": False},  # and these two are mislabelled
        {"checkpoint_format": "gptq_v2"},
    ],
    ids=str,
)
def test_gptq(device, tmp_path, settings):
    reference = save_gptq(tmp_path, half_model("qwen2"), **settings)
    assert error_of(tmp_path, reference, *device_option(device)) < EXACT


@pytest.mark.parametrize("model", [{}, EXPERTS], ids=["dense", "experts"])
@pytest.mark.parametrize(("save", "most"), [(save_awq, EXACT), (save_fp8_blocks, IN_E4M3)])
def test_awq_and_fp8_blocks(device, tmp_path, model, save, most):
    reference = save(tmp_path, half_model(**model))
    assert error_of(tmp_path, reference, *device_option(device)) < most


@pytest.mark.parametrize(
    "scheme",
    [
        {"weights": INT4},
        {"weights": INT4 | {"symmetric": False}, "ignore": ["re:.*down_proj"]},
        {"weights": {"num_bits": 8, "strategy": "channel", "symmetric": False}},
        {"weights": E4M3 | {"strategy": "tensor"}},
        {"weights": E4M3 | {"strategy": "channel"}},
        {"weights": E4M3 | {"strategy": "block", "block_structure": [128, 128]}},
        {"weights": E4M3 | {"strategy": "tensor"}, "input_activations": E4M3},
        {
            "weights": E4M3 | {"strategy": "channel"},
            "input_activations": E4M3 | {"strategy": "token", "dynamic": True},
        },
    ],
    ids=str,
)
def test_files_that_compressed_tensors_wrote(tmp_path, scheme):
    reference = save_compressed_tensors(tmp_path, half_model(), **scheme)
    error = error_of(tmp_path, reference)
    assert EXACT < error < IN_E4M3 if "input_activations" in scheme else error < EXACT


@pytest.mark.parametrize("model", [{}, EXPERTS], ids=["dense", "experts"])
@pytest.mark.parametrize(
    ("options", "least", "most"),
    [
        (["--quantize", "int4"], 0.05, 0.4),
        (["--quantize", "int8"], EXACT, 0.025),
        (["--quantize", "fp8"], 0.02, 0.15),
        (["--cache-dtype", "e4m3", "--dtype", "float16"], EXACT, IN_E4M3),
    ],
    ids=str,
)
def test_rounding_a_model_costs_what_its_bits_explain(
    device, tmp_path, model, options, least, most
):
    reference = half_model(**model)
    half_model(**model).half().save_pretrained(tmp_path)
    assert least < error_of(tmp_path, reference, *options, *device_option(device)) < most


def test_an_e4m3_cache_uses_the_saved_scales(device, tmp_path):
    reference, options = half_model(), ["--cache-dtype", "e4m3", *device_option(device)]
    for layer in reference.model.layers:
        layer.self_attn.v_proj.weight.data *= 4096  # past e4m3's range
        layer.self_attn.o_proj.weight.data /= 4096
    reference.save_pretrained(tmp_path)
    assert error_of(tmp_path, reference, *options) > 0.3
    file = tmp_path / "model.safetensors"
    tensors = {k: v.clone() for k, v in safetensors.load_file(file).items()}

    def save_with(name, scale):
        scales = {f"model.layers.{i}.self_attn.{name}": scale.clone() for i in range(2)}
        safetensors.save_file(tensors | scales, file)

    for name in ("v_scale", "v_proj.v_scale", "kv_scale"):
        save_with(name, torch.tensor(64.0))
        assert error_of(tmp_path, reference, *options) < IN_E4M3, name
    save_with("v_scale", torch.ones(2, 1, 1))
    assert_refused(run_llm(tmp_path, [], *options), "v_scale", "one scale for all heads")
    assert run_llm(tmp_path, []).returncode == 0


def test_chat_answers_with_quantised_weights(tmp_path):
    save_model(tmp_path)
    options = ["--max-tokens", "4", "--quantize", "int4", "--cache-dtype", "e4m3"]
    done = run_chat(tmp_path, "Hi", *options, "--dtype", "bfloat16")
    assert done.returncode == 0 and "4 tokens" in done.stderr, done.stderr
    assert_refused(run_chat(tmp_path, "Hi", *options), "float16 or bfloat16")


def compressed(**group):
    groups = {"all": {"weights": INT4} | group}
    return {
        "quant_method": "compressed-tensors",
        "format": "pack-quantized",
        "config_groups": groups,
    }


@pytest.mark.parametrize(
    ("config", "piece"),
    [
        ({"quant_method": "bitsandbytes"}, "bitsandbytes"),
        ({"load_in_4bit": True}, "quant_method"),
        ({"quant_method": "gptq", "bits": 3}, "bits is 3"),
        ({"quant_method": "gptq", "bits": 4, "group_size": 16}, "group_size is 16"),
        ({"quant_method": "gptq", "bits": 4, "checkpoint_format": "marlin"}, "marlin"),
        ({"quant_method": "awq", "version": "gemv"}, "gemv"),
        ({"quant_method": "fp8", "weight_block_size": [1, 32]}, "[1,32]"),
        (compressed(format="nvfp4-pack-quantized", weights=E4M3), "nvfp4"),
        (compressed(input_activations={"type": "int", "num_bits": 8}), "input_activations"),
        (compressed() | {"sparsity_config": {"format": "sparse-24-bitmask"}}, "sparse-24"),
        (compressed() | {"transform_config": {"config_groups": {}}}, "transform_config"),
    ],
)
def test_an_unknown_scheme_is_refused_by_name(tmp_path, config, piece):
    config = half_model().config.to_dict() | {"quantization_config": config}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert_refused(run_llm(tmp_path, [], "--check"), "config.json", piece)


def test_files_that_cannot_be_followed_name_the_cause(tmp_path):
    save_gptq(tmp_path, half_model(), desc_act=True)
    file = tmp_path / "model.safetensors"
    good = {name: tensor.clone() for name, tensor in safetensors.load_file(file).items()}
    assert_refused(run_llm(tmp_path, [], "--quantize", "int8"), "quantised already")
    layer = "model.layers.1.self_attn.k_proj."
    for changes, piece in [
        ({"g_idx": good[layer + "g_idx"].flip(0)}, "act-order differs"),
        ({"g_idx": good[layer + "g_idx"] // 2}, "does not make groups of 32"),
        ({"qzeros": good[layer + "qzeros"].float()}, "must be one of I32"),
        ({"qweight": None}, "only one of"),
    ]:
        tensors = good | {layer + ending: tensor for ending, tensor in changes.items()}
        safetensors.save_file({k: v for k, v in tensors.items() if v is not None}, file)
        assert_refused(run_llm(tmp_path, []), file, "k_proj", piece)
    edit_json(tmp_path / "config.json", quantization_config={"quant_method": "gptq", "bits": 8})
    assert_refused(run_llm(tmp_path, []), file, "config.json implies")
    edit_json(tmp_path / "config.json", quantization_config=None)
    assert_refused(run_llm(tmp_path, []), file, "no quantization_config", "quantize_config.json")


def test_quantised_experts_in_one_tensor_are_refused_by_name(tmp_path):
    half_model(**EXPERTS).save_pretrained(tmp_path, save_original_format=False)
    file, name = tmp_path / "model.safetensors", "model.layers.0.mlp.experts.gate_up_proj"
    tensors = {k: v.clone() for k, v in safetensors.load_file(file).items()}
    tensors[name] = tensors[name].to(torch.float8_e4m3fn)
    safetensors.save_file(tensors | {name + "_scale_inv": torch.ones(4, 2, 1)}, file)
    edit_json(tmp_path / "config.json", quantization_config={"quant_method": "fp8"})
    assert_refused(run_llm(tmp_path, []), file, name, "one by one")
