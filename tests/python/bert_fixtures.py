"""The tiny BERT and what Transformers made of it, and ways to edit a copy."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from conftest import BUILT

TINY = Path(__file__).parent / "tiny_bert"
TEXTS, IDS = json.loads((TINY / "texts.json").read_bytes()).values()
HIDDEN = np.split(np.load(TINY / "hidden.npy"), np.cumsum([len(ids) for ids in IDS])[:-1])
VECTORS = np.array([states.mean(0) for states in HIDDEN])


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def run_bert(folder, batches, *options):
    lines = "".join(json.dumps(batch) + "\n" for batch in batches)
    return run(BUILT / "bin/bert", folder, *options, input=lines)


def answers(folder, batches, *options):
    done = run_bert(folder, batches, *options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()][1:]


def run_embed(*arguments, model=TINY, **options):
    script = BUILT / "share/bert/embed.py"
    fixed = ["--program", BUILT / "bin/bert", "--model", model, "--dtype", "float32"]
    return run(sys.executable, "-B", script, *fixed, *arguments, **options)


def assert_refused(done, *pieces):
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    assert all(str(piece) in done.stderr for piece in pieces), done.stderr


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_bytes()) | changes))


def edit_tensors(folder, edit):
    """edit(name, float32 array) gives (name, dtype, array), or None to drop the tensor."""
    file = folder / "model.safetensors"
    data = file.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header, body = {}, b""
    for name, entry in json.loads(data[8:start]).items():
        if name == "__metadata__":
            continue
        array = np.frombuffer(data[start:][slice(*entry["data_offsets"])], np.float32)
        if edited := edit(name, array.reshape(entry["shape"])):
            name, dtype, array = edited
            span = [len(body), len(body) + array.nbytes]
            header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": span}
            body += array.tobytes()
    text = json.dumps(header).encode()
    file.write_bytes(len(text).to_bytes(8, "little") + text + body)
