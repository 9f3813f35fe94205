"""What the property tests share: seeded tensors in awkward memory, and a check against float64."""

import math

import pytest
from conftest import need_module

hypothesis = need_module("hypothesis")
torch = need_module("torch")
st = need_module("hypothesis.strategies")

FLOATS = (torch.float32, torch.float16, torch.bfloat16)
# The epsilon of the type that kernels compute in.
WORKING = 2.0**-23


def for_any_call(test):
    """Makes test(draw) a test of the same 30 calls in every run, on each backend."""

    @hypothesis.settings(
        max_examples=30,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(data=st.data())
    def run(device, data):
        test(Draws(data, device))

    run.__name__ = run.__qualname__ = test.__name__
    return run


class Draws:
    """Tensors are drawn on the CPU, and then placed on the device under test."""

    def __init__(self, data, device):
        self.data, self.device = data, device
        self.random = torch.Generator().manual_seed(self.integer(0, 2**32))

    def integer(self, low, high):
        return self.data.draw(st.integers(low, high))

    def one_of(self, *choices):
        return self.data.draw(st.sampled_from(choices))

    def flag(self):
        return self.data.draw(st.booleans())

    def permutation(self, count):
        return self.data.draw(st.permutations(range(count)))

    def extent(self, most):
        """Small, next to a power of two, or anything: kernels change their path at those."""
        power = 2 ** self.integer(0, int(math.log2(most)))
        choices = self.integer(1, 9), power, power + self.one_of(-1, 1), self.integer(1, most)
        return min(max(self.one_of(*choices), 1), most)

    def shape(self, least_rank=1, most_rank=4, most_elements=1 << 16):
        extents = []
        for _ in range(self.integer(least_rank, most_rank)):
            extents.append(self.extent(most_elements // math.prod(extents)))
        return tuple(extents[i] for i in self.permutation(len(extents)))

    def floats(self, shape, dtype, spread=None):
        """Normal values, of any size and mean unless `spread` is given."""
        values = torch.randn(shape, generator=self.random, dtype=torch.float64)
        if spread is None:
            return ((values + self.one_of(0, 1, -20)) * self.one_of(1, 1e-3, 8)).to(dtype)
        return (values * spread).to(dtype)

    def integers(self, shape, low, high, dtype=torch.int64):
        return torch.randint(low, high, shape, generator=self.random).to(dtype)

    def place(self, values, strided_axes=0):
        """A copy on the device, at any alignment and amid poison. Its first axes have gaps."""
        strides, span = [], 1
        for axis in reversed(range(values.dim())):
            span += self.one_of(0, 1, 8) if axis < strided_axes else 0
            strides.insert(0, span)
            span *= max(values.shape[axis], 1)
        shift = self.one_of(0, 1, 3, 4)
        poison = math.nan if values.is_floating_point() else 99
        memory = torch.full((shift + span + 16,), poison, dtype=values.dtype, device=self.device)
        return memory.as_strided(values.shape, strides, shift).copy_(values)

    def view(self, values):
        """Like place, but as any view: its axes lie in any order, and any of them may have gaps."""
        order = self.permutation(values.dim()) if self.flag() else range(values.dim())
        stored = values.permute(list(order))
        if self.integer(0, 3) == 0:
            placed = self.place(stored[..., None], values.dim())[..., 0]
        else:
            placed = self.place(stored, self.integer(0, max(values.dim() - 1, 0)))
        return placed.permute([list(order).index(axis) for axis in range(values.dim())])

    def repeating(self, values):
        """Values and a view of them, which may have a stride of 0."""
        stored = values[tuple(slice(self.one_of(None, None, None, 1)) for _ in values.shape)]
        return stored.expand_as(values), self.view(stored).expand_as(values)


def assert_rounds_from(actual, exact, slack=0.0):
    """`actual` is a value within `slack` of the float64 one, rounded to its dtype."""
    assert actual.shape == exact.shape
    limits = torch.finfo(actual.dtype)
    bound = slack + (exact.abs() + slack + limits.tiny) * limits.eps / 2 * (1 + 2**-10)
    error = (actual.cpu().double() - exact).abs()
    if not (error <= bound).all():
        pytest.fail(f"the error is up to {(error / bound).max():.3g} times its bound")


def assert_equal(actual, expected):
    torch.testing.assert_close(actual.cpu(), expected.cpu(), rtol=0, atol=0)
