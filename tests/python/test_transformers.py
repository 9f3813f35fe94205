import copy
import pickle

import pytest
from conftest import need_module
from llm_fixtures import make_model

torch = need_module("torch")
transformers = need_module("transformers")
phi = need_module("phi_kernels.transformers")

FAMILIES = {
    "llama": {"tie_word_embeddings": True},
    "mistral": {"sliding_window": 7},
    "qwen2": {"use_sliding_window": True, "sliding_window": 7, "max_window_layers": 1},
    "qwen3": {"head_dim": 16},
}
PROMPTS = torch.tensor([[0, 0, 0, 0, 9, 8], [5, 6, 7, 9, 3, 4], [0, 0, 0, 0, 0, 2]])


def generate(model, prompts, **options):
    prompts = prompts.to(model.device)
    settings = {"max_new_tokens": 20, "do_sample": False, "eos_token_id": -1, "pad_token_id": 0}
    return model.generate(prompts, attention_mask=prompts != 0, **settings | options).tolist()


def operators_in(call):
    seen = set()

    class Watch(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
            seen.add(function.name())
            return function(*arguments, **keywords or {})

    with torch.no_grad(), Watch():
        call()
    return seen


@pytest.mark.parametrize("cache", ["dynamic", "static"])
@pytest.mark.parametrize("family", FAMILIES)
def test_greedy_text_is_the_same_alone_and_in_a_left_padded_batch(device, family, cache):
    model = make_model(family, **FAMILIES[family]).to(device)
    options = {"cache_implementation": cache, "disable_compile": True}
    expected = [generate(model, prompts, **options) for prompts in (PROMPTS, PROMPTS[1:2])]
    assert len(set(expected[1][0])) > 8
    assert not phi.accelerate(model).left_alone
    assert [generate(model, prompts, **options) for prompts in (PROMPTS, PROMPTS[1:2])] == expected


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_the_work_moves_to_libphi_and_the_weights_stay(device, dtype):
    model = make_model("qwen3").to(device, getattr(torch, dtype))
    weights = {name: x.data_ptr() for name, x in model.state_dict().items()}
    for _ in range(2):
        assert str(phi.accelerate(model)) == "Modules on libphi: 2 attention, 15 linear, 9 norm."
    assert {name: x.data_ptr() for name, x in model.state_dict().items()} == weights
    for same in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        seen = operators_in(lambda same=same: same(PROMPTS.to(device)))
        assert {"phi::linear", "phi::rms_norm", "phi::flash_attn"} <= seen
        assert not [name for name in seen if "rsqrt" in name or "dot_product" in name]


def test_a_compiled_model_is_one_graph(device):
    model, prompts = make_model(num_hidden_layers=1).to(device), PROMPTS.to(device)
    with torch.no_grad():
        expected = model(prompts, use_cache=False).logits
        phi.accelerate(model)
        compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
        torch.testing.assert_close(
            compiled(prompts, use_cache=False).logits, expected, atol=1e-4, rtol=0
        )


def test_generate_compiles_and_captures_a_static_cache(cuda):
    model = make_model().to(cuda)
    expected = generate(model, PROMPTS)
    phi.accelerate(model)
    assert generate(model, PROMPTS, cache_implementation="static") == expected


def test_gradients_and_autocast_are_still_pytorchs():
    model = make_model()
    plain = copy.deepcopy(model)
    phi.accelerate(model)
    for each in (model, plain):
        each(PROMPTS, labels=PROMPTS).loss.backward()
    torch.testing.assert_close(*([p.grad for p in each.parameters()] for each in (model, plain)))
    with torch.no_grad(), torch.autocast("cpu"):
        assert model(PROMPTS).logits.dtype == torch.bfloat16
    with torch.no_grad():
        x = torch.randn(3, 2, 48)
        torch.testing.assert_close(torch.vmap(model.lm_head)(x), plain.lm_head(x))


@pytest.mark.parametrize("mask", [None, PROMPTS != 0])
def test_attention_weights_are_still_there_when_asked_for(mask):
    model = make_model()
    model.set_attn_implementation("eager")
    expected = model(PROMPTS, mask, output_attentions=True).attentions
    phi.accelerate(model)
    torch.testing.assert_close(model(PROMPTS, mask, output_attentions=True).attentions, expected)


def test_what_cannot_be_done_exactly_is_left_alone_and_named():
    model = make_model("gemma2", head_dim=8)
    model.lm_head.forward = model.lm_head.forward
    expected = generate(model, PROMPTS)
    report = phi.accelerate(model)
    assert set(report.changed.values()) == {"linear"} and "lm_head" in report.left_alone
    assert "self_attn and 1 more: the attention of gemma2 models is not supported" in str(report)
    assert "Gemma2RMSNorm is not supported" in str(report)
    assert generate(model, PROMPTS) == expected
    assert not phi.accelerate(make_model().double()).changed
    assert phi.accelerate(torch.nn.Sequential(torch.nn.Linear(4, 4))).changed == {"0": "linear"}


def test_the_sampler_is_greedy_at_zero_and_repeats_with_a_seed(device):
    model = make_model().to(device)

    def sample(temperature, **settings):
        return generate(model, PROMPTS, logits_processor=[phi.Sampler(temperature, **settings)])

    assert sample(0) == generate(model, PROMPTS)
    assert (
        sample(1, top_k=50, seeds=1) == sample(1, top_k=50, seeds=1) != sample(1, top_k=50, seeds=2)
    )
