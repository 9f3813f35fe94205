"""These build the library again, so they take one family, no CUDA and no optimisation."""

import os
import sys
import zipfile

import pytest

SMALL = ["-DPHI_KERNELS=sampling", "-DPHI_WITH_CUDA=OFF"]
FOR_PIP = {"CMAKE_ARGS": " ".join(SMALL), "SKBUILD_CMAKE_BUILD_TYPE": "None"}
SAMPLE = """
import numpy as np, phi_kernels
from phi_kernels import ops
print(phi_kernels.__file__)
print("token", ops.top_p_sampling(np.float32([[0, 0, 1]]), np.float32([0.5]))[1].item())
"""


def test_add_subdirectory(run, build_project, source):
    options = ["-DPHI_FROM=subdirectory", f"-DPHI_SOURCE={source}", *SMALL]
    engine = build_project(source / "tests/packaging/engine", *options, target="engine")
    assert "token 2" in run(engine / "engine")
    assert not (engine / "phi/tests").exists()


@pytest.mark.usefixtures("with_cuda")
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "80-real, 90a-real, 90-virtual"),
        (["-DENGINE_HAS_CUDA=ON"], "80-real, 90a-real, 90-virtual"),
        (["-DENGINE_HAS_CUDA=ON", "-DCMAKE_CUDA_ARCHITECTURES=75;86"], "86"),
    ],
)
def test_without_a_card_it_builds_for_all_that_it_supports(
    run, source, tmp_path, options, expected
):
    (tmp_path / "nvidia-smi").symlink_to("/bin/false")
    options = [*options, "-DPHI_FROM=subdirectory", f"-DPHI_SOURCE={source}"]
    project = ["-S", source / "tests/packaging/engine", "-B", tmp_path]
    output = run("cmake", *project, *options, PATH=f"{tmp_path}:{os.environ['PATH']}", CUDAARCHS="")
    assert f", for {expected}\n" in output


def test_fetch_content_without_glog_suits_a_host_with_static_glog(
    run, build_project, source, git_url
):
    options = [
        "-DPHI_FROM=git",
        f"-DPHI_SOURCE={git_url}",
        "-DPHI_WITH_GLOG=OFF",
        "-DENGINE_GLOG=static",
    ]
    engine = build_project(source / "tests/packaging/engine", *options, *SMALL, target="engine")
    output = run(engine / "engine", "--greeting=hello", GLOG_v=3)
    assert "the engine says hello" in output
    assert "I libphi core/registry/op_scope.cc" in output
    assert "token 2" in output


def new_python(run, folder):
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin/python"


def test_a_wheel_installs_samples_and_loads_a_plugin(run, source, plugin, tmp_path):
    python = new_python(run, tmp_path / "venv")
    run(python, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, source, **FOR_PIP)
    (wheel,) = tmp_path.glob("phi_kernels-*-cp311-abi3-*.whl")
    files = zipfile.ZipFile(wheel).namelist()
    assert {"phi_kernels/ops.pyi", "phi_kernels/py.typed"} <= set(files)
    assert not any("libphi.so" in name for name in files)

    run(python, "-m", "pip", "install", wheel, "numpy==2.1.*")  # the oldest that it takes
    clip = f"phi_kernels.load_plugin({str(plugin)!r}); print(ops.example_clip(np.float32([7])))"
    output = run(python, "-c", SAMPLE + clip)
    assert output.startswith(str(tmp_path / "venv"))
    assert output.endswith("token 2\n[1.]\n")


def test_pip_installs_from_a_git_url(run, git_url, tmp_path):
    python = new_python(run, tmp_path)
    run(python, "-m", "pip", "install", f"git+{git_url}", **FOR_PIP)
    assert run(python, "-c", SAMPLE).endswith("token 2\n")
