"""What each rank checks in test_distributed.py. As a program, it is one rank with NCCL."""

import datetime
import sys
import threading
import time

import pytest
import torch

from phi_kernels import distributed, ops

WIDTH = 1024


def check_collectives(communicator, device, run=lambda work: work()):
    """1400 rows are exchanged in parts: of equal size with 1401, and not with 1400."""
    rank, size = communicator.rank, communicator.size
    distributed.set_communicator(communicator)
    generator = torch.Generator().manual_seed(1)
    *every, residual = torch.randn(size + 1, 1401, WIDTH, generator=generator).bfloat16().to(device)
    weight, total = residual[0], sum(x.float() for x in every).bfloat16()
    normed = ops.rms_norm(total, None, residual, weight, None, 1e-6, -1)[:2]

    def work():
        x = every[rank]
        results = [ops.all_gather(x[:2], size), ops.all_to_all(x[:size])]
        for rows in (1, 1400, 1401):
            results.append(ops.all_reduce(x[:rows]))
            results += ops.all_reduce_rms_norm(x[:rows], residual[:rows], weight, 1e-6)
        return results

    expected = [torch.cat([x[:2] for x in every]), torch.stack([x[rank] for x in every])]
    expected += [x[:rows] for rows in (1, 1400, 1401) for x in (total, *normed)]
    torch.testing.assert_close(run(work), expected, rtol=0, atol=0)


def in_a_graph(work):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        results = work()
    for _ in range(2):
        for result in results:
            result.zero_()
        graph.replay()
    torch.cuda.synchronize()
    graph.reset()
    return results


def with_a_unique_id(unique_id, rank, size):
    communicator = distributed.Communicator.create(bytes.fromhex(unique_id), rank, size, gpu=0)
    assert (communicator.rank, communicator.size) == (rank, size)
    check_collectives(communicator, "cuda")
    check_collectives(communicator, "cuda", in_a_graph)
    if rank > 0:
        time.sleep(4)  # and it never joins the next call
    else:
        threading.Timer(1, communicator.abort).start()
        ops.all_reduce(torch.ones(1, device="cuda"))
        torch.cuda.synchronize()
        with pytest.raises(RuntimeError, match="aborted"):
            ops.all_reduce(torch.ones(1, device="cuda"))
    communicator.abort()


def borrowing_from_pytorch(store, rank, size):
    device, limit = torch.device("cuda", 0), datetime.timedelta(seconds=60)
    torch.distributed.init_process_group(
        "nccl", f"file://{store}", limit, size, rank, device_id=device
    )
    backend = torch.distributed.group.WORLD._get_backend(device)
    communicator = distributed.Communicator.borrow(backend._comm_ptr())
    assert (communicator.rank, communicator.size) == (rank, size)
    check_collectives(communicator, "cuda")
    with pytest.raises(RuntimeError, match="its owner"):
        communicator.abort()
    communicator.close()
    ones = torch.ones(1, device=device)
    torch.distributed.all_reduce(ones)  # so it is still PyTorch's to use
    assert ones.item() == size
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2], *map(int, sys.argv[3:]))
