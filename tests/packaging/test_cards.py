"""Every kernel fits every supported card, going by the compiler's output.

Dynamic shared memory is not in that output. kps::DynamicShared checks it as it is compiled.
"""

import importlib.metadata
import os
import re

import pytest

OTHER_CARDS = (80, 86, 89, 100, 120)
# These are the same on all of them.
REGISTERS_OF_A_BLOCK = 1 << 16
MOST_THREADS = 1024
MOST_STATIC_SHARED_BYTES = 48 << 10
# The largest blocks of the kernels that have no launch bounds, and do not fit the largest of all.
UNBOUNDED = {
    "RunRows": 512,
    "SampleLogitRows": 512,
    "TopPRows": 512,
    "TopLogprobRows": 512,
    "CallOncePerThread": 256,
    "ScanSegments": 128,
}
# A kernel with a larger stack has spilled much more than a rare path's registers.
MOST_STACK_BYTES = 1024

pytestmark = pytest.mark.usefixtures("with_cuda")


def kernels_in(run, library):
    """The name, registers, stack, static shared bytes and most threads of each."""
    # From NVIDIA's wheel, since a minimal CUDA toolkit lacks it.
    files = importlib.metadata.files("nvidia-cuda-cuobjdump")
    cuobjdump = next(file.locate() for file in files if file.name == "cuobjdump")
    threads = {}
    for section in re.split(r"^\.nv\.info\.", run(cuobjdump, "-elf", library), flags=re.M)[1:]:
        if bound := re.search(r"EIATTR_MAX_THREADS\s.*\s.*Value:\s+(\w+)", section.split("\n.")[0]):
            threads[section.split()[0]] = int(bound[1], 16)
    usage = run(cuobjdump, "-res-usage", library)
    for name, *numbers in re.findall(
        r"Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)", usage
    ):
        unbounded = next((UNBOUNDED[part] for part in UNBOUNDED if part in name), MOST_THREADS)
        yield name, *map(int, numbers), threads.get(name, unbounded)


def misfits(kernels):
    assert len(kernels) > 500
    return [
        (name, registers, stack, shared, threads)
        for name, registers, stack, shared, threads in kernels
        # Registers are given out 8 at a time, to whole warps.
        if -(-registers // 8) * 8 * -(-threads // 32) * 32 > REGISTERS_OF_A_BLOCK
        or shared > MOST_STATIC_SHARED_BYTES
        or stack > MOST_STACK_BYTES
    ]


def test_the_kernels_of_this_build_fit(run, build):
    kernels = list(kernels_in(run, build / "lib/libphi.so"))
    if not kernels:
        pytest.skip("this build has only PTX")
    assert misfits(kernels) == []


@pytest.mark.parametrize("card", OTHER_CARDS)
def test_the_kernels_fit_other_cards(run, source, build, card):
    folder = build / f"sm_{card}"  # inside the checkout, so that the cards share ccache's host code
    options = [f"-DCMAKE_CUDA_ARCHITECTURES={card}-real", "-DPHI_WARNINGS_AS_ERRORS=ON"]
    run("cmake", "-S", source, "-B", folder, "-GNinja", "-DPHI_BUILD_TOOLS=OFF", *options)
    run("cmake", "--build", folder, "--parallel", os.cpu_count(), "--target", "phi")
    assert misfits(list(kernels_in(run, folder / "lib/libphi.so"))) == []
