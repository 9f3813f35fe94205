"""The collectives: with threads on the CPU, and with NCCL as processes that share one GPU."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from phi_kernels import distributed, ops
from phi_kernels.distributed import Communicator


def test_threads_are_ranks(torch):
    from rank_program import check_collectives

    def run(communicator):
        try:
            check_collectives(communicator, "cpu")
        finally:
            communicator.close()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run, Communicator.threads(3)))


def test_compiled_collectives_keep_their_order(torch):
    def step(x, y, rank):
        first, _unused, second = ops.all_reduce(x), ops.all_gather(x, 2), ops.all_reduce(y)
        return (second * 2, first + 1) if rank == 0 else (first + 1, second * 2)

    def run(communicator):
        distributed.set_communicator(communicator)
        function = torch.compile(step, fullgraph=True) if communicator.rank == 0 else step
        try:
            results = function(torch.ones(1), torch.full((1,), 100.0), communicator.rank)
            return [x.item() for x in results]
        finally:
            communicator.close()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, Communicator.threads(2))) == [[400, 3], [3, 400]]


@pytest.mark.parametrize(("way", "size"), [("with_a_unique_id", 3), ("borrowing_from_pytorch", 2)])
def test_processes_are_ranks_with_nccl(cuda, tmp_path, way, size):
    # NCCL allows one rank on a GPU, unless they seem to be on different hosts.
    settings = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1", "NCCL_RAS_ENABLE": "0"}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        meeting = distributed.unique_id().hex() if way == "with_a_unique_id" else tmp_path / "store"
    program = [sys.executable, "-B", Path(__file__).with_name("rank_program.py"), way, meeting]

    def run(rank):
        own = os.environ | settings | {"NCCL_HOSTID": f"rank{rank}"}
        command = [*program, str(rank), str(size)]
        return subprocess.run(command, env=own, capture_output=True, text=True, timeout=90)

    with ThreadPoolExecutor(size) as pool:
        for done in pool.map(run, range(size)):
            assert done.returncode == 0, done.stdout + done.stderr


def test_abort_ends_a_wait():
    first, _second = Communicator.threads(2)

    def wait():
        distributed.set_communicator(first)
        ops.all_reduce(np.ones(1))

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(wait)
        first.abort()
        with pytest.raises(RuntimeError, match="rank 0 has left"):
            waiting.result(60)


def test_a_collective_needs_an_open_communicator():
    [alone] = Communicator.threads(1)
    distributed.set_communicator(alone)
    assert ops.all_gather(np.array(3.0), 1).tolist() == [3]
    alone.close()
    for communicator in (alone, None):
        distributed.set_communicator(communicator)
        with pytest.raises(RuntimeError, match="call set_communicator"):
            ops.all_reduce(np.ones(1))
    with pytest.raises(ValueError, match="128 bytes"):
        Communicator.create(b"short", 0, 1, 0)
    with pytest.raises(ValueError, match="1 to 1024"):
        Communicator.threads(0)


@pytest.mark.parametrize(
    ("call", "advice"), [("unique_id()", "FLAGS_nccl_path"), ("Communicator.borrow(8)", "has not")]
)
def test_the_absence_of_nccl_is_a_clear_error(call, advice):
    code = f"from phi_kernels.distributed import *; {call}"
    settings = os.environ | {"FLAGS_nccl_path": "/no/libnccl.so.2"}
    done = subprocess.run(
        [sys.executable, "-c", code], env=settings, capture_output=True, text=True
    )
    assert "RuntimeError" in done.stderr
    assert advice in done.stderr or "built without CUDA" in done.stderr
