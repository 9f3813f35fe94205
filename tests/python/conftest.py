import importlib.util
import os
from pathlib import Path

import numpy as np
import pytest

import phi_kernels

# The build folder, or the bundle.
# To test an installed wheel, the variable says where the plug-ins and the examples are.
BUILT = Path(os.environ.get("PHI_BUILD_DIR") or Path(phi_kernels.__file__).parents[2])


def need(is_there, what):
    if not is_there:
        if "PHI_REQUIRE_GPU" in os.environ:
            pytest.fail(f"there is no {what}")
        pytest.skip(f"there is no {what}", allow_module_level=True)


def need_module(name):
    need(importlib.util.find_spec(name), f"module {name}")
    return importlib.import_module(name)


@pytest.fixture(scope="session")
def torch():
    return need_module("torch")


@pytest.fixture(scope="session")
def cuda(torch):
    need(torch.cuda.is_available(), "GPU")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue("cuda") if request.param == "cuda" else "cpu"


@pytest.fixture(scope="session")
def plugin_path():
    return lambda name: BUILT / f"lib/lib{name}.so"


@pytest.fixture(scope="session")
def plugins(plugin_path):
    phi_kernels.load_plugin(plugin_path("clip_plugin"))
    phi_kernels.load_plugin(plugin_path("test_kernels_plugin"))


@pytest.fixture(autouse=True)
def _same_draws_in_every_run(request):
    phi_kernels.manual_seed(0)
    if "torch" in request.fixturenames:
        request.getfixturevalue("torch").manual_seed(0)


@pytest.fixture(autouse=True)
def _no_faults_left():
    yield
    assert not phi_kernels.take_data_faults()


@pytest.fixture
def embedded(tmp_path):
    """Runs embed.py, and returns the finished process and its vectors."""
    from bert_fixtures import run_embed  # it imports this module

    def embedded(*arguments, **options):
        done = run_embed(*arguments, "--output", tmp_path / "out.npy", **options)
        assert done.returncode == 0, done.stderr
        return done, np.load(tmp_path / "out.npy")

    return embedded
