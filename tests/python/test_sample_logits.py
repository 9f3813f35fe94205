import re

import numpy as np
import pytest
from conftest import need_module

from phi_kernels import ops


@pytest.fixture(scope="module")
def transformers(torch):
    return need_module("transformers")


def test_the_last_position_of_a_numpy_batch_is_read_in_place():
    logits = np.random.default_rng(1).normal(size=(3, 5, 1001)).astype(np.float32)[:, -1]
    ids, logprobs = ops.sample_logits(logits, np.zeros(3, np.float32))
    np.testing.assert_array_equal(ids, logits.argmax(1))
    expected = logits.max(1) - np.log(np.exp(logits.astype(np.float64)).sum(1))
    np.testing.assert_allclose(logprobs, expected, rtol=1e-6)


def test_the_tokens_kept_are_those_of_transformers(torch, transformers, device):
    torch.manual_seed(2)
    logits = 2 * torch.randn(1, 300, device=device)
    warped = logits
    for warper in (
        transformers.TemperatureLogitsWarper(1.25),
        transformers.TopKLogitsWarper(60),
        transformers.TopPLogitsWarper(0.9),
        transformers.MinPLogitsWarper(0.02),
    ):
        warped = warper(None, warped)
    draws = 20000
    settings = [torch.full((draws,), value, device=device) for value in (1.25, 60, 0.9, 0.02)]
    settings[1] = settings[1].int()
    ids, _ = ops.sample_logits(logits.expand(draws, -1), *settings)
    assert ids.unique().tolist() == warped[0].isfinite().nonzero()[:, 0].tolist()


def test_the_repetition_penalty_is_that_of_transformers(torch, transformers, device):
    torch.manual_seed(3)
    logits = 3 * torch.randn(4, 2, 5001, device=device)[:, -1]
    tokens = torch.randint(5001, (4, 3000), device=device)
    # On the CPU, since on a GPU PyTorch multiplies by the reciprocal.
    processor = transformers.RepetitionPenaltyLogitsProcessor(1.3)
    expected = processor(tokens.cpu(), logits.cpu().clone())
    lengths, repetition = (torch.full((4,), value, device=device) for value in (3000, 1.3))
    assert ops.penalize_logits(logits, tokens, lengths, repetition=repetition) is logits
    assert torch.equal(logits.cpu(), expected)


def test_a_grammar_of_llguidance_decides_what_is_drawn(torch, device):
    llguidance = need_module("llguidance")
    masks = need_module("llguidance.numpy")

    class Pairs:
        """Every byte, every pair of digits, and an end."""

        tokens = (*(bytes([b]) for b in range(256)), *(b"%02d" % n for n in range(100)), b"<end>")
        eos_token_id, bos_token_id = 356, None

        def __call__(self, text):
            return list(text)

    tokenizer = llguidance.LLTokenizer(llguidance.TokenizerWrapper(Pairs()))
    pattern = r"[a-f]{2}-[0-9]{5}"
    grammar = llguidance.LLMatcher.grammar_from_regex(pattern)
    matchers = [llguidance.LLMatcher(tokenizer, grammar) for _ in range(8)]
    allowed = masks.allocate_token_bitmask(8, 357)
    texts = [b""] * 8
    torch.manual_seed(4)
    for step in range(9):
        logits = 2 * torch.randn(8, 357)
        for row, matcher in enumerate(matchers):
            masks.fill_next_token_bitmask(matcher, allowed, row)
        seeds = torch.arange(8) + 8 * step
        ids, _ = ops.sample_logits(
            logits.to(device), seeds=seeds.to(device), allowed=torch.tensor(allowed, device=device)
        )
        masks.apply_token_bitmask_inplace(logits.numpy(), allowed)
        assert ids.tolist() == ops.sample_logits(logits, seeds=seeds)[0].tolist()
        for row, token in enumerate(ids.tolist()):
            if token != Pairs.eos_token_id:
                assert matchers[row].consume_token(token)
                texts[row] += Pairs.tokens[token]
    assert all(re.fullmatch(pattern, text.decode()) for text in texts)
