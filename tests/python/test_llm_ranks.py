"""The `llm` program with --ranks: threads on the CPU, and NCCL on one GPU."""

import contextlib
import importlib.util
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from bert_fixtures import assert_refused, edit_json
from conftest import BUILT
from llm_fixtures import device_option, prompts, replies, run_chat, run_llm, save_model, tokens_of
from quant_fixtures import half_model, save_awq, save_fp8_blocks, save_gptq

THREE = {"num_key_value_heads": 3, "vocab_size": 259}
MODELS = {
    "biases": THREE | {"attention_bias": True, "mlp_bias": True, "intermediate_size": 75},
    "one key head, tied": {
        "family": "qwen3",
        "num_key_value_heads": 1,
        "tie_word_embeddings": True,
    },
    "mixtral": THREE | {"family": "mixtral", "num_local_experts": 5},
    "granitemoe": THREE | {"family": "granitemoe", "residual_multiplier": 0.22},
}


@pytest.fixture
def on(device, monkeypatch):
    """The options for a device. The NCCL is PyTorch's, if that has one."""
    if device == "cuda" and (spec := importlib.util.find_spec("nvidia.nccl")):
        folder = next(iter(spec.submodule_search_locations))
        monkeypatch.setenv("FLAGS_nccl_path", f"{folder}/lib/libnccl.so.2")
    return device_option(device) + ["--share-gpu"] * (device == "cuda")


def logits_of(answers):
    return np.array([line["logits"] for lines in answers for line in lines])


@pytest.mark.parametrize("name", MODELS)
def test_three_ranks_reply_as_one_does(on, tmp_path, name):
    save_model(tmp_path, **MODELS[name])
    requests = [{"prompt": prompt, "max_tokens": 5} for prompt in prompts(1, 40, 16)]
    requests[2] |= {"temperature": 1, "top_p": 0.9, "seed": 3, "repetition_penalty": 1.2}
    options = [*on, "--dtype", "float32", "--logits", "--chunk", "24"]
    [(alone, _)], [(shared, _), (again, _)] = (
        replies(tmp_path, batches, *options, "--ranks", ranks)
        for batches, ranks in [([requests], "1"), ([requests, requests[1:2]], "3")]
    )
    assert list(map(tokens_of, shared)) == list(map(tokens_of, alone))
    np.testing.assert_allclose(logits_of(shared), logits_of(alone), atol=1e-4)
    assert again == shared[1:2]  # the same bits in another batch


@pytest.mark.parametrize(
    ("save", "most"), [(save_gptq, 0.004), (save_awq, 0.004), (save_fp8_blocks, 0.06)]
)
def test_quantised_layers_are_cut_between_their_groups(tmp_path, save, most):
    save(tmp_path, half_model())
    batch = [{"prompt": prompts(30)[0], "max_tokens": 1}]
    alone, shared = (
        logits_of(replies(tmp_path, [batch], "--logits", "--device", "cpu", "--ranks", n)[0][0])
        for n in "12"
    )
    assert np.linalg.norm(shared - alone) < most * np.linalg.norm(alone)


def test_chat_takes_ranks_and_rounds_each_share(tmp_path):
    save_model(tmp_path)
    options = ["--max-tokens", "4", "--device", "cpu", "--quantize", "fp8", "--dtype", "bfloat16"]
    done = run_chat(tmp_path, "Hi", *options, "--ranks", "2")
    assert done.returncode == 0 and "4 tokens" in done.stderr, done.stderr
    assert_refused(run_chat(tmp_path, "Hi", *options, "--ranks", "3"), "these can: 1, 2, 6")


@pytest.mark.parametrize(
    ("settings", "piece"), [({"desc_act": True}, "act-order"), ({"group_size": 96}, "of 96")]
)
def test_a_split_that_cuts_a_group_is_refused_before_loading(tmp_path, settings, piece):
    save_gptq(tmp_path, half_model(), **settings)
    options = ["--device", "cpu", "--ranks", "2"]
    assert_refused(run_llm(tmp_path, [], *options, "--check"), piece, "these can: 1\n")


def test_act_order_is_refused_even_if_config_json_hides_it(tmp_path):
    save_gptq(tmp_path, half_model(), desc_act=True)
    scheme = {"quant_method": "gptq", "bits": 4, "group_size": 32}
    edit_json(tmp_path / "config.json", quantization_config=scheme)
    assert_refused(run_llm(tmp_path, [], "--device", "cpu", "--ranks", "2"), "o_proj", "act-order")


def test_a_rank_that_fails_stops_the_others(on, tmp_path):
    save_model(tmp_path, "mixtral", num_local_experts=4)
    file = tmp_path / "model.safetensors"
    file.write_bytes(file.read_bytes().replace(b"experts.3.w2", b"experts.3.w9"))
    assert_refused(run_llm(tmp_path, [], *on, "--ranks", "2"), "experts.3.w2")
    assert_refused(run_llm(tmp_path, [], *on, "--ranks", "6"), "4 experts; these can: 1, 2\n")


def child_of(parent):
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):  # it has just ended
            if f"PPid:\t{parent}\n" in status.read_text():
                return int(status.parent.name)
    pytest.fail("the second rank is not running")


def is_running(process):
    status = Path(f"/proc/{process}/status")
    return status.exists() and "zombie" not in status.read_text()


@pytest.mark.parametrize("victim", [0, 1])
def test_a_rank_that_is_killed_stops_the_others(device, on, tmp_path, victim):
    if device == "cpu":
        pytest.skip("threads cannot be killed")
    save_model(tmp_path)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [BUILT / "bin/llm", tmp_path, *on, "--ranks", "2"]
    with subprocess.Popen(command, text=True, **pipes) as first:
        first.stdout.readline()
        print(json.dumps([{"prompt": [3], "max_tokens": 250}]), file=first.stdin, flush=True)
        first.stdout.readline()
        second = child_of(first.pid)
        os.kill([first.pid, second][victim], signal.SIGKILL)
        assert first.wait(30) == [-signal.SIGKILL, 1][victim]
        assert victim == 0 or "llm: " in first.stderr.read()
    deadline = time.monotonic() + 30
    while is_running(second):
        assert time.monotonic() < deadline
        time.sleep(0.1)
