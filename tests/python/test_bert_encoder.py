import shutil

import numpy as np
import pytest
from bert_fixtures import (
    HIDDEN,
    IDS,
    TINY,
    VECTORS,
    answers,
    assert_refused,
    edit_json,
    edit_tensors,
    run_bert,
)
from conftest import need


@pytest.fixture(params=["cpu", "gpu"])
def on_device(request):
    options = ["--device", request.param]
    need("there is no GPU" not in run_bert(TINY, [], *options).stderr, "GPU")
    return options


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(TINY, tmp_path / "model")


def least_cosine(vectors):
    lengths = np.linalg.norm(vectors, axis=1) * np.linalg.norm(VECTORS, axis=1)
    return ((vectors * VECTORS).sum(1) / lengths).min()


@pytest.mark.parametrize("form", [[], ["--padded"]])
def test_float32_states_are_those_of_transformers(on_device, form):
    (answer,) = answers(TINY, [IDS], "--hidden", "--dtype", "float32", *on_device, *form)
    for states, expected in zip(answer["hidden"], HIDDEN, strict=True):
        np.testing.assert_allclose(states, expected, atol=2e-5, rtol=0)
    np.testing.assert_allclose(answer["vectors"], VECTORS, atol=2e-5, rtol=0)


@pytest.mark.parametrize("form", [[], ["--padded"], ["--tanh"]])
@pytest.mark.parametrize(("dtype", "least"), [("float16", 0.99999), ("bfloat16", 0.9995)])
def test_16_bit_vectors_point_the_same_way(on_device, form, dtype, least):
    (answer,) = answers(TINY, [IDS], "--dtype", dtype, *on_device, *form)
    assert least_cosine(answer["vectors"]) >= least


@pytest.mark.parametrize("form", [[], ["--padded"]])
def test_batches_may_grow_shrink_and_repeat_a_shape(on_device, form):
    orders = [[1], [0, 3], [3, 0], [0, 1, 2, 3], [2]]
    batches = [[IDS[i] for i in order] for order in orders] + [[[], IDS[0]]]
    *others, last = answers(TINY, batches, "--dtype", "float32", *on_device, *form)
    for answer, order in zip(others, orders, strict=True):
        np.testing.assert_allclose(answer["vectors"], VECTORS[order], atol=2e-5)
    np.testing.assert_allclose(last["vectors"], [0 * VECTORS[0], VECTORS[0]], atol=2e-5)


def with_old_names(name, x):
    name = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
    return f"bert.{name}", "F32", x


@pytest.mark.parametrize(
    "edit",
    [
        with_old_names,
        lambda name, x: (name, "F16", x.astype(np.float16)),
        lambda name, x: (name, "BF16", ((x.view(np.uint32) + 0x8000) >> 16).astype(np.uint16)),
    ],
)
def test_weights_load_as_they_are_published(on_device, folder, edit):
    edit_tensors(folder, edit)
    config = folder / "config.json"
    config.write_text(config.read_text(), "utf-8-sig", newline="\r\n")
    (answer,) = answers(folder, [IDS], *on_device)
    assert least_cosine(answer["vectors"]) >= 0.9995


@pytest.mark.parametrize(
    ("changes", "pieces"),
    [
        ({"model_type": "roberta"}, ["config.json", '"roberta"']),
        ({"is_decoder": True}, ["config.json", "is_decoder"]),
        ({"position_embedding_type": "relative_key"}, ["config.json", "relative_key"]),
        ({"hidden_act": "silu"}, ["config.json", "silu"]),
        ({"hidden_size": "32"}, ["config.json", "hidden_size must be"]),
        ({"num_attention_heads": 5}, ["config.json", "must divide"]),
        ({"intermediate_size": 50}, ["model.safetensors", "[48, 32]", "implies [50, 32]"]),
        ({"num_hidden_layers": 3}, ["model.safetensors", "no tensor named encoder.layer.2."]),
        ({"num_hidden_layers": 1}, ["model.safetensors", "more layers"]),
    ],
)
def test_a_config_that_does_not_fit_is_refused(folder, changes, pieces):
    edit_json(folder / "config.json", **changes)
    assert_refused(run_bert(folder, []), *pieces)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_a_missing_or_cut_file_is_named(folder, name):
    data = (folder / name).read_bytes()
    for length in (0, 5, 100, len(data) - 3):
        (folder / name).write_bytes(data[:length])
        assert_refused(run_bert(folder, []), folder / name, "cut short")
    (folder / name).unlink()
    assert_refused(run_bert(folder, []), folder / name, "No such file")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda name, x: (name, "I32", x), "is I32"),
        (lambda name, x: (name, "F16", x), "header is damaged"),
        (lambda name, x: (name, 7, x), "header is damaged"),
        (lambda name, x: (name, "F32", x * np.nan), "not finite"),
    ],
)
def test_bad_tensors_are_refused(folder, edit, cause):
    edit_tensors(folder, edit)
    assert_refused(run_bert(folder, [IDS]), "model.safetensors", cause)


def test_a_git_lfs_pointer_is_recognised(folder):
    (folder / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert_refused(run_bert(folder, []), "model.safetensors", "git lfs pull")


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        ([[64]], "no token 64"),
        ([[1] * 41], "41 tokens"),
        ([], "must have a token"),
        ([1, 2], "list of lists"),
        ([[-1]], "list of lists"),
        ([[2**63 + 1]], "list of lists"),
    ],
)
def test_a_bad_batch_is_refused(batch, cause):
    assert_refused(run_bert(TINY, [batch]), cause)
