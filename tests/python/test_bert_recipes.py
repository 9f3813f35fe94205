"""embed.py follows a sentence-transformers folder. The tiny BERT is given each kind of setting."""

import importlib.util
import json
import shutil

import numpy as np
import pytest
from bert_fixtures import HIDDEN, TEXTS, TINY, assert_refused, run_embed
from conftest import need

POOLED = {
    "cls": lambda states: states[0],
    "max": lambda states: states.max(0),
    "mean": lambda states: states.mean(0),
    "mean_sqrt_len_tokens": lambda states: states.sum(0) / np.sqrt(len(states)),
    "lasttoken": lambda states: states[-1],
}
ENCODER, POOLING = "sentence_bert_config.json", "1_Pooling/config.json"
WHOLE, TOKENIZER = "config_sentence_transformers.json", "tokenizer_config.json"


def modules(*names):
    paths = ["", *(f"{index}_{name}" for index, name in enumerate(names, 1))]
    return [
        {"idx": i, "name": str(i), "path": path, "type": f"sentence_transformers.models.{name}"}
        for i, (path, name) in enumerate(zip(paths, ["Transformer", *names], strict=True))
    ]


def pooling(**settings):
    return {POOLING: {"word_embedding_dimension": 32} | settings}


NORMALIZED = {"modules.json": modules("Pooling", "Normalize")}


@pytest.fixture
def make_folder(tmp_path):
    """In the Hub's older form, with these files in place of the usual ones."""

    def make_folder(files):
        folder = shutil.copytree(TINY, tmp_path / "model")
        for name, value in ({"modules.json": modules("Pooling")} | pooling() | files).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(json.dumps(value), "utf-8-sig")
        return folder

    return make_folder


@pytest.mark.parametrize(
    ("files", "modes"),
    [
        *((pooling(pooling_mode=mode), [mode]) for mode in POOLED),
        (pooling(pooling_mode=["mean", "cls"]), ["mean", "cls"]),
        (pooling(pooling_mode_mean_tokens=True, pooling_mode_cls_token=True), ["cls", "mean"]),
    ],
)
def test_it_pools_as_the_folder_says(embedded, make_folder, files, modes):
    expected = [np.concatenate([POOLED[mode](states) for mode in modes]) for states in HIDDEN]
    vectors = embedded(*TEXTS, "--padded", model=make_folder(files))[1]
    np.testing.assert_allclose(vectors, expected, atol=1e-4)


def test_it_normalises_and_then_shortens(embedded, make_folder):
    means = np.array([states.mean(0) for states in HIDDEN])
    vectors = embedded(*TEXTS, model=make_folder(NORMALIZED | {WHOLE: {"truncate_dim": 5}}))[1]
    units = means / np.linalg.norm(means, axis=1, keepdims=True)
    np.testing.assert_allclose(vectors, units[:, :5], atol=1e-5)


@pytest.mark.parametrize(
    ("files", "text", "same"),
    [
        ({ENCODER: {"max_seq_length": 4}, TOKENIZER: {"model_max_length": 9}}, "a b c", "a b"),
        ({TOKENIZER: {"model_max_length": 4}}, "a b c", "a b"),
        ({TOKENIZER: {"model_max_length": 4, "truncation_side": "left"}}, "a b c", "b c"),
        ({TOKENIZER: {"do_lower_case": False}}, "The cat", "[UNK] cat"),
        ({TOKENIZER: {"do_lower_case": False}, ENCODER: {"do_lower_case": True}}, "The", "the"),
        ({TOKENIZER: {"strip_accents": False}}, "café a", "[UNK] a"),
        ({WHOLE: {"default_prompt_name": "q", "prompts": {"q": "the "}}}, "cat", "the cat"),
    ],
)
def test_it_tokenises_as_the_folder_says(embedded, make_folder, files, text, same):
    vectors = embedded(text, model=make_folder(files))[1]
    assert np.array_equal(vectors, embedded(same)[1])


@pytest.mark.parametrize(
    ("files", "pieces"),
    [
        ({"modules.json": modules("Pooling", "Dense")}, ["modules.json", "Dense"]),
        ({"modules.json": [1]}, ["modules.json", "a type and a path"]),
        (pooling(pooling_mode_weightedmean_tokens=True), ["weightedmean"]),
        ({ENCODER: {"transformer_task": "fill-mask"}}, [ENCODER, "fill-mask"]),
        ({ENCODER: {"max_seq_length": "many"}}, [ENCODER, "max_seq_length"]),
        ({WHOLE: {"model_type": "CrossEncoder"}}, [WHOLE, "CrossEncoder"]),
        ({TOKENIZER: {"auto_map": {"AutoTokenizer": "own.Tokenizer"}}}, [TOKENIZER, "auto_map"]),
        ({"config.json": {"model_type": "mpnet"}}, ["config.json", "mpnet"]),
        (
            pooling(include_prompt=False)
            | {WHOLE: {"default_prompt_name": "q", "prompts": {"q": "a"}}},
            [POOLING, "include_prompt"],
        ),
    ],
)
def test_what_it_cannot_follow_is_refused_before_the_weights_are_needed(make_folder, files, pieces):
    folder = make_folder(files)
    (folder / "model.safetensors").unlink()
    assert_refused(run_embed("a", model=folder), *pieces)


@pytest.mark.parametrize(
    "files",
    [
        NORMALIZED | {ENCODER: {"max_seq_length": 12}},
        pooling(pooling_mode_cls_token=True, pooling_mode_max_tokens=True),
        pooling(pooling_mode="lasttoken") | {TOKENIZER: {"do_lower_case": False}},
        {TOKENIZER: {"model_max_length": 9, "truncation_side": "left", "strip_accents": False}},
        {WHOLE: {"default_prompt_name": "q", "prompts": {"q": "the "}, "truncate_dim": 7}},
    ],
)
def test_the_vectors_are_those_of_sentence_transformers(embedded, make_folder, tmp_path, files):
    need(importlib.util.find_spec("sentence_transformers"), "sentence-transformers")
    from sentence_transformers import SentenceTransformer

    older = make_folder(files)
    for file in older.rglob("*.json"):  # it takes no byte-order mark
        file.write_text(file.read_text("utf-8-sig"), "utf-8")
    SentenceTransformer(str(older), device="cpu").save(str(tmp_path / "saved"))
    for folder in (older, tmp_path / "saved"):
        expected = SentenceTransformer(str(folder), device="cpu").encode(TEXTS)
        np.testing.assert_allclose(embedded(*TEXTS, model=folder)[1], expected, atol=3e-5)
