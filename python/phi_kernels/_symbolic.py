"""Symbolic shapes, from a shape function that takes plain integers.

The function is asked about nearby sizes. That shows which sizes are free to change, alone or
together, and which formula each extent of the outputs follows. A size that cannot change, or whose
effect fits no formula, is fixed, so that the program is traced again if it differs.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import torch


class _Name(str):
    """Of a symbolic size: its expression."""


Values = dict[_Name, Any]
Ask = Callable[[Any], Any]  # from nested tuples of arguments, to a (dtype, shape) or None each

_STEPS = (1, 64, 2, 3, 8, 24, 192, 1024, 65536 + 64, -1, -8, -64)
_MOST_GROUPS = 1024  # to try, among sizes that cannot change alone
_STAND_IN = 64  # for a size that depends on data


def _map(function: Callable[[Any], Any], nested: Any) -> Any:
    if isinstance(nested, list | tuple):
        return tuple(_map(function, item) for item in nested)
    return function(nested)


def fixed(nested: Any) -> Any:
    kinds = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}
    return _map(lambda x: kinds[type(x)](x) if type(x) in kinds else x, nested)


def _terms(nested: Any) -> Iterator[list[Any]]:
    """What an extent may be made from, as factors: one size, or neighbouring axes together."""
    if not isinstance(nested, list | tuple):
        yield from [[nested]] if isinstance(nested, _Name) else []
        return
    for item in nested:
        yield from _terms(item)
    if all(isinstance(item, int | _Name) for item in nested):
        ends = itertools.combinations(range(len(nested) + 1), 2)
        yield from (list(nested[first:last]) for first, last in ends if last - first > 1)


def _formulas(xs: list[int], ys: list[int]) -> Iterator[Callable[[Any], Any]]:
    """Candidates for y as a function of x: a line, or x rounded up."""
    other = next((i for i, x in enumerate(xs) if x != xs[0]), None)
    if other is None:
        return
    slope = Fraction(ys[other] - ys[0], xs[other] - xs[0])
    offset = ys[0] * slope.denominator - xs[0] * slope.numerator
    yield lambda x: (x * slope.numerator + offset) // slope.denominator
    for unit in (1 << bits for bits in range(1, 11)):
        yield lambda x, unit=unit: (x + unit - 1) // unit * unit  # type: ignore[misc]
        yield lambda x, unit=unit: (x + unit - 1) // unit  # type: ignore[misc]


class _Survey:
    """What the shape function says at the traced sizes, and at every nearby one that it accepts."""

    def __init__(self, ask: Ask, arguments: Any) -> None:
        self._sizes: dict[_Name, Any] = {}
        # A size's expression changes once it is fixed or tied, so it is named now.
        self._ask, self._arguments = ask, _map(self._name, arguments)
        self._terms = sorted(_terms(self._arguments), key=len)
        self.traced: Values = {
            name: _STAND_IN if size.node.hint is None else size.node.hint
            for name, size in self._sizes.items()
        }
        self.answer = ask(self.concrete(self.traced))
        self._trials: list[tuple[Values, Any]] = []

    def _name(self, x: Any) -> Any:
        if not isinstance(x, torch.SymInt):
            return x
        self._sizes[_Name(x)] = x
        return _Name(x)

    def concrete(self, values: Values, nested: Any = None) -> Any:
        return _map(
            lambda x: values[x] if isinstance(x, _Name) else x,
            self._arguments if nested is None else nested,
        )

    def _try(self, changes: Values) -> list[tuple[Values, Any]]:
        values = self.traced | changes
        if min(changes.values()) < 2:  # PyTorch traces 0 and 1 apart
            return []
        try:
            return [(values, self._ask(self.concrete(values)))]
        except ValueError:
            return []

    def _ratio(self, name: _Name, first: _Name) -> int:
        """How far a size would move with the first of its group: 0 if they seem unrelated."""
        size, unit = self.traced[name], self.traced[first]
        if abs(size - unit) <= 1:
            return 1
        return int(size // unit) if unit > 0 and size % unit == 0 else 0

    def _move(self, group: tuple[_Name, ...]) -> bool:
        ratios = {name: self._ratio(name, group[0]) for name in group}

        def by(*steps: int) -> list[tuple[Values, Any]]:
            moves = ({n: self.traced[n] + step * ratios[n] for n in group} for step in steps)
            return [trial for changes in moves for trial in self._try(changes)]

        least = min(self.traced[name] for name in group)
        trials = by(*_STEPS[:2], least)
        if trials:
            trials += by(*_STEPS[2:], 3 * least, 2 - least)
        if len({values[group[0]] for values, _ in trials} - {self.traced[group[0]]}) < 2:
            return False
        self._trials += trials
        for name in group[1:]:
            gap = self.traced[name] - ratios[name] * self.traced[group[0]]
            torch._check(self._sizes[name] == ratios[name] * self._sizes[group[0]] + gap)
        return True

    def explore(self) -> None:
        stuck = [name for name in self.traced if not self._move((name,))]
        stuck.sort(key=self.traced.__getitem__)
        while stuck:
            # Sizes are tied by being equal; or one apart, like a count and its offsets; or as
            # multiples, like tokens and their slots.
            first = stuck.pop(0)
            near = [name for name in stuck if self._ratio(name, first) > 0]
            groups = (g for n in range(len(near)) for g in itertools.combinations(near, n + 1))
            tied = next(
                (g for g in itertools.islice(groups, _MOST_GROUPS) if self._move((first, *g))), None
            )
            if tied is None:
                int(self._sizes[first])
            stuck = [name for name in stuck if name not in (tied or ())]

    def fix_whatever_changes(self, part_of: Callable[[Any], Any]) -> None:
        for values, answer in self._trials:
            if part_of(answer) != part_of(self.answer):
                fixed([self._sizes[name] for name in values if values[name] != self.traced[name]])
        self._trials = [t for t in self._trials if part_of(t[1]) == part_of(self.answer)]

    def extent(self, output: int, axis: int) -> Any:
        def extent_in(answer: Any) -> Any:
            return answer[output][1][axis]

        points = [(self.traced, self.answer), *self._trials]
        ys = [extent_in(answer) for _, answer in points]
        if len(set(ys)) == 1:
            return ys[0]
        pairs = (list(pair) for pair in itertools.combinations(self._sizes, 2))
        for term in itertools.chain(self._terms, pairs):
            xs = [math.prod(self.concrete(values, term)) for values, _ in points]
            for formula in _formulas(xs, ys):
                if all(formula(x) == y for x, y in zip(xs, ys, strict=True)):
                    return formula(math.prod(self.concrete(self._sizes, term)))
        self.fix_whatever_changes(extent_in)
        return ys[0]


def infer(ask: Ask, ask_with_other_data: Ask, arguments: Any) -> list[tuple[int, list[Any]] | None]:
    """Each output's dtype and shape. Where the two functions differ, an extent depends on data."""
    survey = _Survey(ask, arguments)
    if any(survey.answer):
        survey.explore()
    survey.fix_whatever_changes(
        lambda answer: [found and (found[0], len(found[1])) for found in answer]
    )
    other = ask_with_other_data(survey.concrete(survey.traced))

    def extent(output: int, axis: int) -> Any:
        if survey.answer[output][1][axis] != other[output][1][axis]:
            return torch.library.get_ctx().new_dynamic_size()
        return survey.extent(output, axis)

    return [
        found and (found[0], [extent(output, axis) for axis in range(len(found[1]))])
        for output, found in enumerate(survey.answer)
    ]
