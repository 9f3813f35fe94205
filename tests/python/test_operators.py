"""torch.ops.phi, and phi_kernels.ops under PyTorch's tracers."""

import io
import subprocess
import sys

import pytest
from conftest import need_module
from op_examples import examples

import phi_kernels
from phi_kernels import distributed, ops

torch = need_module("torch")
make_fx = need_module("torch.fx.experimental.proxy_tensor").make_fx
CompileCounter = need_module("torch._dynamo.testing").CompileCounterWithBackend
BUILT_IN = list(ops.__all__)  # before any test loads a plug-in
NAMES = sorted(examples(3, "cpu"))


@pytest.fixture(autouse=True)
def afresh():
    torch.compiler.reset()


@pytest.fixture(autouse=True)
def lone_rank(request):
    """For the collectives."""
    parameters = getattr(getattr(request.node, "callspec", None), "params", {})
    if parameters.get("device") == "cuda" and parameters.get("name", "").startswith("all_"):
        request.getfixturevalue("cuda")
        communicator = distributed.Communicator.create(distributed.unique_id(), 0, 1, 0)
    else:
        [communicator] = distributed.Communicator.threads(1)
    distributed.set_communicator(communicator)
    yield
    communicator.close()


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_every_op_has_an_example():
    assert {getattr(ops, name).__name__ for name in BUILT_IN} == set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_opcheck(name, device):
    arguments, keywords = examples(3, device)[name]
    checks = ["test_schema", "test_autograd_registration", "test_faketensor"]
    checks += ["test_aot_dispatch_dynamic"] * (name != "assign_pos")  # whose shape depends on data
    torch.library.opcheck(getattr(torch.ops.phi, name), arguments, keywords, test_utils=checks)


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"assign_pos"}))
def test_one_trace_of_the_function_serves_every_batch(name):
    function = getattr(ops, name)
    counter = CompileCounter("eager")

    def call(arguments, keywords):
        results = function(*arguments, **keywords)
        # The traced shapes must be right too, for what comes after.
        tensors = results if isinstance(results, tuple) else [results]
        return results, [torch.ones(x.shape) for x in tensors if x is not None]

    compiled = torch.compile(call, fullgraph=True, backend=counter)
    for batch in (3, 5, 6, 131):
        assert_same(compiled(*examples(batch, "cpu")[name]), call(*examples(batch, "cpu")[name]))
    assert counter.frame_count == 2  # the first is for the sizes as they are


def test_an_expert_layer_is_compiled_once_for_any_batch():
    router, up, down = torch.randn(6, 16), torch.randn(6, 24, 16), torch.randn(6, 16, 12)

    def layer(x):
        weights, ids = ops.moe_gate(ops.linear(x, router), top_k=3)
        _, offsets, positions, ranks = ops.moe_sort(ids, 6)
        inner = ops.grouped_linear(x, up, offsets, positions, top_k=3, activation="swiglu")
        return ops.moe_combine(ops.grouped_linear(inner, down, offsets), weights, ranks)

    compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend="aot_eager")
    compiled(torch.randn(5, 16))
    with torch.compiler.set_stance("fail_on_recompile"):
        for x in (torch.randn(batch, 16) for batch in (2, 131)):
            assert_same(compiled(x), layer(x))


def test_a_shape_may_depend_on_data(device):
    def assign(x, ends):
        return ops.assign_pos(x, ends, ends[-1:]) + 1

    compiled = torch.compile(assign, fullgraph=True, backend="aot_eager")
    for ids, ends in (([1, 0, 1], [1, 3]), ([1, -1, -1], [0, 1])):
        inputs = torch.tensor(ids, device=device), torch.tensor(ends, device=device)
        assert_same(compiled(*inputs), assign(*inputs))


class Block(torch.nn.Module):
    """With parameters, numbers for settings, a given output, and a write in place."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.rand(16))
        self.head = torch.nn.Parameter(torch.randn(50, 16))

    def forward(self, x, history, total):
        normed, _, _ = ops.rms_norm(x, None, total, self.weight, None, 1e-6, -1, residual_out=total)
        logits = ops.linear(normed, self.head)
        ops.penalize_logits(logits, history, 3, repetition=1.5)
        ids = ops.sample_logits(logits, 0.7, 5, seeds=history[:, 0].int(), logprobs=False)[0]
        return ids, ops.sum(logits, axis=1, keepdim=True, dtype="float64")


def block_inputs(batch, device):
    torch.manual_seed(batch)
    inputs = torch.randn(batch, 16), torch.randint(50, (batch, 4)), torch.randn(batch, 16)
    return tuple(x.to(device) for x in inputs)


def assert_runs_like(traced, block, batch, device):
    ours, theirs = block_inputs(batch, device), block_inputs(batch, device)
    assert_same((*traced(*ours), *ours), (*block(*theirs), *theirs))


def test_inductor_compiles_a_module_once_for_any_batch(device):
    block = Block().to(device)
    compiled = torch.compile(block, fullgraph=True, dynamic=True)
    assert_runs_like(compiled, block, 7, device)
    with torch.compiler.set_stance("fail_on_recompile"):
        for batch in (2, 300):
            assert_runs_like(compiled, block, batch, device)


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_is_saved_and_takes_any_batch(device, strict):
    block, batch = Block().to(device), {0: torch.export.Dim("batch")}
    program = torch.export.export(
        block, block_inputs(7, device), dynamic_shapes=[batch] * 3, strict=strict
    )
    torch.export.save(program.run_decompositions(), saved := io.BytesIO())
    assert_runs_like(torch.export.load(saved).module(), block, 33, device)


@pytest.mark.parametrize("options", [{}, {"pre_dispatch": True}, {"tracing_mode": "symbolic"}])
def test_make_fx_sees_the_ops(device, options):
    def function(x):
        return ops.add(ops.softmax(x), ops.full(x.shape, 2, device=x.device))

    traced = make_fx(function, **options)(torch.zeros(3, 4, device=device))
    x = torch.randn(3, 4, device=device)
    assert_same(traced(x), function(x))


def test_random_ops_are_not_merged_dropped_or_folded(device):
    def draws(logits):
        ops.sample_logits(logits)  # unused, yet it moves the generator on
        made = [ops.uniform([8], "float32", 0, 1, device=logits.device) for _ in "12"]
        filled = [ops.gaussian_inplace(torch.zeros(8, device=logits.device)) for _ in "123"]
        return *made, *filled[1:], ops.sample_logits(logits)[0], ops.sample_logits(logits)[0]

    logits, following = torch.zeros(8, 1000, device=device), []
    for function in (draws, torch.compile(draws, fullgraph=True)):
        phi_kernels.manual_seed(1)
        assert len({tuple(x.tolist()) for _ in "12" for x in function(logits)}) == 12
        following.append(ops.sample_logits(logits)[0])
    assert_same(*following)


def test_reduce_overhead_replays_a_graph_that_draws_afresh(cuda):
    block = Block().to(cuda)
    compiled = torch.compile(block, fullgraph=True, mode="reduce-overhead")
    sample = torch.compile(lambda x: ops.sample_logits(x, 0.7)[0], mode="reduce-overhead")
    skipped = torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]
    total, drawn = torch.zeros(4, 16, device=cuda), set()
    torch._dynamo.mark_static_address(total)
    for _ in range(5):
        x, history, _ = block_inputs(4, cuda)
        expected = block(x, history, expected_total := total.clone())
        assert_same((*compiled(x, history, total), total), (*expected, expected_total))
        drawn.add(tuple(sample(torch.zeros(8, 1000, device=cuda)).tolist()))
    assert len(drawn) == 5
    assert torch._dynamo.utils.counters["inductor"]["cudagraph_skips"] == skipped


@pytest.mark.parametrize("backend", [None, "aot_eager"])
def test_a_backward_pass_through_an_operator_raises(backend):
    weight = torch.nn.Parameter(torch.ones(4))
    for function in (
        lambda w: torch.ops.phi.layer_norm(torch.eye(4), w)[0] + w,
        lambda w: (x := w * 2, torch.ops.phi.uniform_inplace(x))[0],
    ):
        compiled = torch.compile(function, fullgraph=True, backend=backend) if backend else function
        result = compiled(weight)
        with pytest.raises(RuntimeError, match=r"phi::\w+ has no backward pass"):
            result.sum().backward()
    function = torch.compile(ops.gelu, fullgraph=True, backend=backend) if backend else ops.gelu
    assert not function(weight).requires_grad


def test_inductor_writes_to_a_view_whose_offset_changes(device):
    def penalize_last(x, tokens):
        return ops.penalize_logits(x[:, -1], tokens, 2, presence=1) + 1

    compiled = torch.compile(penalize_last, fullgraph=True, dynamic=True)
    for length in (3, 4):
        x, tokens = (
            torch.randn(5, length, 9, device=device),
            torch.randint(9, (5, 2), device=device),
        )
        expected = penalize_last(expected_x := x.clone(), tokens)
        assert_same((compiled(x, tokens), x), (expected, expected_x))


def test_a_call_on_other_arrays_only_breaks_the_graph():
    compiled = torch.compile(lambda x: x + torch.from_numpy(ops.full([2], 1.0)), backend="eager")
    assert compiled(torch.ones(2)).tolist() == [2, 2]


def test_a_plugins_ops_are_operators_too(plugin_path):
    phi_kernels.load_plugin(plugin_path("clip_plugin"))
    x = 3 * torch.randn(5, 3)
    torch.library.opcheck(torch.ops.phi.example_clip, (x,))
    compiled = torch.compile(ops.example_clip, fullgraph=True, backend="aot_eager")
    assert_same(compiled(x), ops.example_clip(x))


def test_a_bad_call_is_refused_as_it_is_traced():
    with torch._subclasses.FakeTensorMode():
        assert ops.cast(torch.ones(2, 3), "float16").dtype == torch.float16
        with pytest.raises(ValueError, match="add"):
            ops.add(torch.ones(2), torch.ones(3))
        with pytest.raises(ValueError, match="out must have"):
            ops.gelu(torch.ones(2), out=torch.ones(3))


@pytest.mark.parametrize("imports", ["torch, phi_kernels", "phi_kernels, torch"])
def test_the_order_of_imports_does_not_matter(imports):
    code = f"import {imports}; assert torch.ops.phi.scale(torch.ones(1), 3) == 3"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_package_does_not_import_pytorch():
    code = "import sys, phi_kernels.functional; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
