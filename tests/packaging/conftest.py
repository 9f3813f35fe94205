"""These tests use the library from folders outside the checkout. CTest runs them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Runs a command, away from the checkout and its PYTHONPATH, and returns what it printed."""
    folder = tmp_path_factory.mktemp("elsewhere")
    clean = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "LD_LIBRARY_PATH")}

    def run(*command, stdin=None, **environment):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=folder,
            input=stdin,
            env=clean | {name: str(value) for name, value in environment.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    return run


@pytest.fixture(scope="session")
def build_project(run, tmp_path_factory):
    def build_project(source, *options, target="all"):
        folder = tmp_path_factory.mktemp(source.name)
        shutil.copytree(source, folder / "source")
        shutil.copytree(SOURCE / "examples/common", folder / "common")
        run("cmake", "-S", folder / "source", "-B", folder, *options)
        run("cmake", "--build", folder, "--parallel", os.cpu_count(), "--target", target)
        return folder

    return build_project


@pytest.fixture(scope="session")
def source():
    return SOURCE


@pytest.fixture(scope="session")
def build():
    return Path(os.environ["PHI_BUILD_DIR"])


@pytest.fixture(scope="session")
def prefix(run, build, tmp_path_factory):
    """An installed tree that has since been moved."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="session")
def plugin(build_project, prefix):
    folder = build_project(SOURCE / "examples/plugin", f"-DCMAKE_PREFIX_PATH={prefix}")
    return folder / "libclip_plugin.so"


@pytest.fixture(scope="session")
def git_url(run, tmp_path_factory):
    """A repository of the working tree as it stands, whatever has been committed."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run(*git, "init", "--initial-branch=main")
    run(*git, f"--work-tree={SOURCE}", "add", "--all", "--", SOURCE, f":!{SOURCE}/.*")
    run(*git, "commit", "--no-gpg-sign", "--message=snapshot")
    return folder.as_uri()


@pytest.fixture(scope="session")
def with_cuda(build):
    if not (build / "lib/libported_kernels.so").exists():
        pytest.skip("this build has no CUDA")
