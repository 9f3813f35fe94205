import json
import os
import shutil
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
from bert_fixtures import TEXTS, TINY, VECTORS, assert_refused, edit_json, run_embed


def test_it_prints_similarities_saves_vectors_and_says_what_it_cut(embedded):
    done, vectors = embedded(*TEXTS)
    np.testing.assert_allclose(vectors, VECTORS, atol=2e-5)
    units = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)
    first_row = [float(word) for word in done.stdout.splitlines()[2].split()[1:5]]
    assert first_row == pytest.approx(units @ units[0], abs=1e-3)
    assert "Device: " in done.stdout and "Time: " in done.stdout
    assert done.stderr == "embed: text 4 was cut to the model's 40 tokens\n"


@pytest.mark.parametrize(
    ("encoding", "line_end", "ending"),
    [
        ("utf-8", "\n", ""),
        ("utf-8-sig", "\r\n", "\r\n"),
        ("utf-8", "\r", "\r"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(embedded, tmp_path, encoding, line_end, ending):
    (tmp_path / "texts").write_bytes((line_end.join(TEXTS) + ending).encode(encoding))
    np.testing.assert_allclose(embedded("--file", tmp_path / "texts")[1], VECTORS, atol=2e-5)


def test_many_texts_take_several_batches_and_keep_their_order(embedded, tmp_path):
    (tmp_path / "texts").write_text("\n".join(TEXTS * 400), "utf-8")
    done, vectors = embedded(
        "--file", tmp_path / "texts", env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    np.testing.assert_allclose(vectors, np.tile(VECTORS, (400, 1)), atol=2e-5)
    text, nearest, cosine = done.stdout.splitlines()[1601].split()[:3]
    assert (text, int(nearest) % 4, cosine) == ("1600", 0, "1.000") and nearest != text


def test_an_older_folder_has_only_a_list_of_words(embedded, tmp_path):
    folder = shutil.copytree(TINY, tmp_path / "model")
    words = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    (folder / "tokenizer.json").write_text("{")
    assert_refused(run_embed("a", model=folder), "tokenizer.json", "cut short")
    (folder / "tokenizer.json").unlink()
    assert_refused(run_embed("a", model=folder), "neither tokenizer.json nor vocab.txt")
    (folder / "vocab.txt").write_text("\n".join(words) + "\n", "utf-8-sig", newline="\r\n")
    np.testing.assert_allclose(embedded(*TEXTS, model=folder)[1], VECTORS, atol=2e-5)
    (folder / "vocab.txt").write_text("\n".join(words).replace("[UNK]", "?"), "utf-8")
    assert_refused(run_embed("a", model=folder), "vocab.txt", "has no [UNK]")


def test_a_described_vocabulary_needs_its_unknown_token_too(tmp_path):
    file = shutil.copytree(TINY, tmp_path / "model") / "tokenizer.json"
    description = json.loads(file.read_bytes())
    del description["model"]["vocab"]["[UNK]"]
    file.write_text(json.dumps(description))
    assert_refused(run_embed("a", model=file.parent), "tokenizer.json", "has no [UNK]")


def test_the_models_own_gelu_is_the_default_and_can_be_overridden(embedded, tmp_path):
    folder = shutil.copytree(TINY, tmp_path / "model")
    edit_json(folder / "config.json", hidden_act="gelu_new")

    def vectors(*options, model):
        return embedded(*TEXTS, "--dtype", "float16", *options, model=model)[1].tolist()

    erf, tanh = vectors(model=TINY), vectors(model=folder)
    assert erf != tanh
    assert (vectors("--erf", model=folder), vectors("--tanh", model=TINY)) == (erf, tanh)


def test_a_named_model_comes_from_the_cache_without_a_network(embedded, tmp_path):
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    assert_refused(run_embed("a", model="some/bert", env=offline), "some/bert", "not be fetched")
    shutil.copytree(TINY, tmp_path / "models--some--bert/snapshots/1")
    (tmp_path / "models--some--bert/refs").mkdir()
    (tmp_path / "models--some--bert/refs/main").write_text("1")
    # Until the cache knows that the model has no such files, they might change its vectors.
    assert_refused(run_embed("a", model="some/bert", env=offline), "modules.json", "not be fetched")
    (absent := tmp_path / "models--some--bert/.no_exist/1").mkdir(parents=True)
    for name in ("modules.json", "tokenizer_config.json"):
        (absent / name).touch()
    vectors = embedded(*TEXTS, model="some/bert", env=offline)[1]
    np.testing.assert_allclose(vectors, VECTORS, atol=2e-5)


@contextmanager
def mirror_of_tiny(cache, status_of_absent):
    """The environment of a client whose Hub is a plain file server on loopback."""

    class Mirror(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = TINY / self.path.rpartition("/")[2]
            self.body = file.read_bytes() if file.exists() else b""
            self.send_response(200 if file.exists() else status_of_absent)
            self.send_header("Content-Length", str(len(self.body)))
            if file.exists():
                self.send_header("X-Repo-Commit", "1" * 40)
                self.send_header("ETag", sha256(self.body).hexdigest())
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_CACHE": str(cache),
            "HF_HUB_OFFLINE": "0",
            "no_proxy": "127.0.0.1",
        }
        server.shutdown()


def test_only_a_mirrors_404_says_that_a_model_lacks_a_file(embedded, tmp_path):
    with mirror_of_tiny(tmp_path / "cache", status_of_absent=400) as env:
        done = run_embed("a", model="some/bert", env=env)
    assert_refused(done, "modules.json", "not be fetched")
    with mirror_of_tiny(tmp_path / "cache", status_of_absent=404) as env:
        vectors = embedded(*TEXTS, model="some/bert", env=env)[1]
    np.testing.assert_allclose(vectors, VECTORS, atol=2e-5)


def test_bad_input_is_named_and_nothing_is_overwritten(tmp_path):
    texts, out = tmp_path / "texts", tmp_path / "out.npy"
    out.write_text("kept")
    assert_refused(run_embed("--file", texts), texts, "No such file")
    for data, cause in [
        (b"", "empty"),
        (b"a\ncaf\xe9\n", "not UTF-8"),
        ("a\nb".encode("utf-16"), "not UTF-8"),
        ("a\nb".encode("utf-16-le"), "NUL"),
    ]:
        texts.write_bytes(data)
        assert_refused(run_embed("--file", texts, "--output", out), texts, cause)
    assert_refused(run_embed(b"caf\xe9"), "text 1 is not valid")
    assert_refused(run_embed("--file", out, "--output", out), "would overwrite")
    assert_refused(run_embed("a", "--output", tmp_path / "absent/out.npy"), "folder that exists")
    assert_refused(run_embed("a", "--output", out, model=tmp_path), "config.json", "No such file")
    assert_refused(run_embed("a", model=out), "is not a folder")
    assert out.read_text() == "kept"
