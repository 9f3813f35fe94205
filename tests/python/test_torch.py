import importlib.util

import numpy as np
import pytest

import phi_kernels
from phi_kernels import ops

SLEEP_CYCLES = 50_000_000


@pytest.fixture
def batch(torch):
    def batch(device, dtype=torch.float32):
        logits = 3 * torch.randn(16, 20011, generator=torch.Generator().manual_seed(0))
        return logits.softmax(-1).to(device, dtype), torch.full((16,), 0.9, device=device)

    return batch


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_torch_in_torch_out(torch, batch, device, dtype):
    x, ps = batch(device, getattr(torch, dtype))
    out, ids, scores, _ = ops.top_p_sampling(x, ps, seed=4, k=5)
    assert (type(out), out.device, out.dtype, ids.dtype) == (
        torch.Tensor,
        x.device,
        x.dtype,
        torch.int64,
    )
    assert torch.equal(out, x.gather(1, ids))
    assert torch.equal(scores, x.topk(5).values)
    assert torch.equal(ids.cpu(), ops.top_p_sampling(x.cpu(), ps.cpu(), seed=4)[1])


def test_views_parameters_and_given_outputs(torch, batch, device):
    x, ps = batch(device)
    expected = ops.top_p_sampling(x, ps, seed=4)[1]
    last_position = torch.stack([x * 0, x], 1)[:, -1]
    ids = torch.empty_like(expected)
    assert ops.top_p_sampling(last_position, torch.nn.Parameter(ps), seed=4, ids=ids)[1] is ids
    assert torch.equal(ids, expected)


@pytest.mark.usefixtures("plugins")
def test_plugins_and_ops_with_no_tensor(torch, device):
    x = torch.tensor([-1, 0.5, 2], dtype=torch.float16, device=device)
    assert ops.example_clip(x, out=x).tolist() == [0, 0.5, 1]
    filled = ops.test_fill(
        [2], torch.int64, device=device if device == "cuda" else torch.device("cpu")
    )
    assert (filled.device.type, filled.tolist()) == (device, [8, 8])
    assert ops.test_fill([], device=x.device).shape == ()


def test_a_tensor_on_the_wrong_device_is_named(batch, cuda):
    x, ps = batch(cuda)
    with pytest.raises(ValueError, match=r"ps must be on gpu:0, .* but is on cpu"):
        ops.top_p_sampling(x, ps.cpu())
    with pytest.raises(ValueError, match=r"ps must be on cpu, .* but is on gpu:0"):
        ops.top_p_sampling(x.cpu().numpy(), ps)


def test_it_runs_on_the_current_stream_without_waiting(torch, batch, cuda):
    x, ps = batch(cuda)
    expected = ops.top_p_sampling(x, ps, seed=4)[1]
    late = torch.zeros_like(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        ops.top_p_sampling(x, ps)  # gives this stream's allocator a block, which may wait
        torch.cuda._sleep(SLEEP_CYCLES)
        late.copy_(x)
        ids = ops.top_p_sampling(late, ps, seed=4)[1]
        assert not stream.query()
    stream.synchronize()
    assert torch.equal(ids, expected)


def test_only_the_outputs_are_allocated_and_by_torch(torch, batch, cuda):
    x, ps = batch(cuda)
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    outputs = ops.top_p_sampling(x, ps)
    assert 0 < torch.cuda.max_memory_allocated() - before <= 1024
    del outputs
    assert torch.cuda.memory_allocated() == before


def test_a_graph_draws_afresh_follows_its_inputs_and_reseeds(torch, batch, cuda):
    x, ps = batch(cuda)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        ids = ops.top_p_sampling(x, ps)[1]

    def replay():
        graph.replay()
        return tuple(ids.flatten().tolist())

    phi_kernels.manual_seed(1)
    draws = [replay() for _ in range(5)]
    assert len(set(draws)) == 5
    phi_kernels.manual_seed(1)
    assert replay() == draws[0]
    ps.zero_()
    assert replay() == tuple(x.argmax(1).tolist())
    x[3] = np.nan
    replay()
    assert phi_kernels.take_data_faults() == phi_kernels.DataFault.SAMPLING_ROW


class Unknown:
    def __init__(self, tensor):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


def test_an_unknown_gpu_library_is_waited_for(torch, batch, cuda):
    x, ps = batch(cuda)
    late = torch.zeros_like(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(SLEEP_CYCLES)
        ids = ops.top_p_sampling(Unknown(late.copy_(x)), ps, seed=4)[1]
    assert isinstance(ids, phi_kernels.Tensor)
    assert torch.equal(torch.from_dlpack(ids), ops.top_p_sampling(x, ps, seed=4)[1])


@pytest.mark.parametrize("name", ["cupy", "jax.numpy"])
def test_other_gpu_libraries_get_their_own_arrays(batch, cuda, name, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if importlib.util.find_spec(name.partition(".")[0]) is None:
        pytest.skip(f"{name} is not installed")
    library = importlib.import_module(name)
    x, ps = (tensor.numpy() for tensor in batch("cpu"))
    on_gpu = library.asarray(x)
    ids = ops.top_p_sampling(on_gpu, library.asarray(ps), seed=4)[1]
    assert type(ids) is type(on_gpu)
    assert ids.tolist() == ops.top_p_sampling(x, ps, seed=4)[1].tolist()
