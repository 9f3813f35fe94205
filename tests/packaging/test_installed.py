import json
import re
import shlex
import sys
import tarfile

import pytest


def library_folder(prefix):
    return next(prefix.glob("lib*/**/libphi.so")).parent


def test_a_cpp_engine_finds_the_package_and_loads_a_plugin(
    run, build_project, source, prefix, plugin
):
    engine = build_project(source / "tests/packaging/engine", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert (
        run(engine / "engine", plugin) == "token 2\ncaught the library's exception\nclipped to 2\n"
    )


def test_the_bert_example_needs_only_the_installed_tree(run, build_project, source, prefix):
    example = build_project(source / "examples/bert", f"-DCMAKE_PREFIX_PATH={prefix}")
    options = ["--program", example / "bert", "--model", source / "tests/python/tiny_bert"]
    output = run(sys.executable, example / "source/embed.py", *options, "the cat", "the cat")
    assert " 1  1.000  1.000  'the cat'" in output


def test_the_chat_example_needs_only_the_installed_tree(run, build_project, source, prefix):
    example = build_project(source / "examples/llm", f"-DCMAKE_PREFIX_PATH={prefix}")
    sizes = ["vocab_size", "hidden_size", "intermediate_size", "max_position_embeddings"]
    config = dict.fromkeys(sizes, 32) | {"num_attention_heads": 2, "num_hidden_layers": 1}
    (example / "config.json").write_text(json.dumps(config | {"model_type": "llama"}))
    request = json.dumps([{"prompt": [1, 2], "max_tokens": 3}])
    output = run(example / "llm", example, "--random-weights", stdin=request)
    assert output.count('"token"') == 3


def recipe(source, language):
    return re.search(
        f"```{language}\n(.*?) *```", (source / "docs/guides/porting.md").read_text(), re.S
    )[1]


@pytest.fixture
def my_kernels(source, tmp_path):
    """A folder whose my_kernel.cu holds the kernels that are written in Paddle's manner."""
    folder = tmp_path / "my_kernels"
    folder.mkdir()
    files = sorted((source / "tests/compat/ported").glob("*.cu"))
    (folder / "my_kernel.cu").write_text("".join(file.read_text() for file in files))
    return folder


def assert_has_the_ported_kernels(run, prefix, plugin):
    output = run(prefix / "bin/phi_info", "--plugin", plugin)
    assert all(name in output for name in ("bag_sum", "duplicate", "join_rows", "scale_where"))


@pytest.mark.usefixtures("with_cuda")
def test_the_porting_guides_cmake_recipe(run, build_project, source, prefix, my_kernels):
    (my_kernels / "CMakeLists.txt").write_text(recipe(source, "cmake"))
    built = build_project(my_kernels, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert_has_the_ported_kernels(run, prefix, built / "libmy_kernels.so")


@pytest.mark.usefixtures("with_cuda")
def test_the_porting_guides_nvcc_recipe(run, source, prefix, my_kernels):
    run("bash", "-ec", f"cd {my_kernels}\n{recipe(source, 'sh')}", PREFIX=prefix)
    assert_has_the_ported_kernels(run, prefix, my_kernels / "libmy_kernels.so")


def test_a_c99_program_builds_with_pkg_config(run, source, prefix, plugin, tmp_path):
    libraries = library_folder(prefix)
    flags = run("pkg-config", "--cflags", "--libs", "phi", PKG_CONFIG_PATH=libraries / "pkgconfig")
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    run("cc", *strict, source / "examples/c/main.c", *shlex.split(flags), "-o", tmp_path / "c")
    output = run(tmp_path / "c", plugin, LD_LIBRARY_PATH=libraries)
    assert output == "token 2, of probability 0.75\nclipped to 0.5\n"


def test_the_c_header_needs_no_dlpack_of_the_hosts(run, prefix):
    own = run("cc", "-print-file-name=include").strip()
    bare = ["-nostdinc", "-ffreestanding", "-isystem", own, f"-I{prefix}/include"]
    assert "phi/dlpack/dlpack.h" in run(
        "cc", "-std=c99", "-M", *bare, prefix / "include/phi/c_api.h"
    )


def test_an_engine_shares_its_glog_and_gflags(run, build_project, source, prefix):
    if "with glog" not in run(prefix / "bin/phi_info"):
        pytest.skip("this build has no glog")
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DENGINE_GLOG=shared"]
    engine = build_project(source / "tests/packaging/engine", *options)
    output = run(engine / "engine", "--greeting=hello", "--v=3", "--phi_gpu_pool_reserve_mb=1")
    assert "the engine says hello" in output
    assert "top_p_sampling on cpu" in output


def test_the_tree_has_a_soname_and_no_path_of_this_machine(run, source, build, prefix):
    headers = run("objdump", "-p", library_folder(prefix) / "libphi.so")
    assert ["SONAME", "libphi.so.0"] in [line.split() for line in headers.splitlines()]
    for file in [*prefix.rglob("*.cmake"), *prefix.rglob("*.pc")]:
        assert not any(str(path) in file.read_text() for path in (source, build, prefix.parent))
    assert not any(header.is_symlink() for header in (prefix / "include").rglob("*"))


def test_phi_info_describes_the_build_the_ops_and_a_plugin(run, prefix, plugin):
    output = run(prefix / "bin/phi_info", "--plugin", plugin)
    assert "Devices:\n  cpu\n" in output
    assert 'seed = -1, k = 0, mode = "truncated") -> out, ids, topk_scores, topk_ids' in output
    assert "(CPU, ALL_LAYOUT, bfloat16)" in output
    assert "example_clip(x, low = 0, high = 1) -> out" in output


def test_the_op_reference_is_current(run, source, prefix):
    written = (source / "docs/ops.md").read_text()
    assert run(prefix / "bin/phi_info", "--markdown") == written, (
        "run phi_info --markdown > docs/ops.md"
    )


def test_cpack_makes_a_tarball_that_runs(run, build, tmp_path):
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
    (tarball,) = tmp_path.glob("libphi-*.tar.gz")
    assert tarfile.is_tarfile(tarball)
    run("tar", "-C", tmp_path, "--strip-components=1", "-xf", tarball)
    assert "top_p_sampling(" in run(tmp_path / "bin/phi_info")
