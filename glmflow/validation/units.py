"""What is drawn in a resample: rows or, with random effects, whole groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Index, Mask
from glmflow.candidates.block import Block
from glmflow.engine.mixed.structure import is_nested
from glmflow.engine.problem import Problem
from glmflow.engine.random_effect import RandomEffect
from glmflow.terms.random_effects import RandomPart

SUBSAMPLE_SHARE = 0.632
LEAST_LEVELS = 3  # a subsample of fewer has one level, and so no variance


@dataclass(frozen=True, eq=False)
class Units:
    """`codes` gives each row's unit. `name` is the grouping factor's, or None for single rows.

    `crossed` holds the other outermost factors.
    """

    codes: Index
    count: int
    name: str | None = None
    crossed: tuple["Units", ...] = ()

    @property
    def subsample_size(self) -> int:
        return round(SUBSAMPLE_SHARE * self.count)

    def contain(self, effect: RandomEffect) -> bool:
        """Whether each of the effect's groups lies within one unit."""
        return is_nested(effect, replace(effect, codes=self.codes, levels=self.count))

    def draw(self, rng: np.random.Generator, size: int, repeats: bool) -> Index:
        """How often each row is drawn, among `size` units."""
        drawn = rng.integers(self.count, size=size) if repeats else rng.permutation(self.count)[:size]
        return np.bincount(drawn, minlength=self.count)[self.codes]

    def subsample(self, rng: np.random.Generator) -> Index:
        """1 for each row whose level is drawn in every factor, and else 0."""
        counts = self.draw(rng, self.subsample_size, repeats=False)
        for other in self.crossed:
            counts *= other.subsample(rng)
        return counts


def units_of(blocks: Sequence[Block]) -> Units:
    """Of nested factors the outermost. Of crossed ones that with most levels, and with it the others."""
    parts = [part for block in blocks for part in block.random]
    outermost = [part for part in parts if not any(_is_inside(part.effect, other.effect) for other in parts)]
    if not outermost:
        rows = blocks[0].design.rows
        return Units(np.arange(rows), rows)
    distinct: list[RandomPart] = []
    for part in sorted(outermost, key=lambda part: -part.effect.levels):
        if not any(is_nested(part.effect, other.effect) for other in distinct):
            distinct.append(part)
    first, *others = (
        Units(part.effect.codes, part.effect.levels, part.term.group_label) for part in distinct
    )
    return replace(first, crossed=tuple(other for other in others if other.count >= LEAST_LEVELS))


def _is_inside(inner: RandomEffect, outer: RandomEffect) -> bool:
    return outer.levels < inner.levels and is_nested(inner, outer)


def pooled(problem: Problem, counts: Index, units: Units) -> tuple[Problem, Mask]:
    """One problem with enough copies of each row for every draw of `counts`, and the rows that each takes.

    A group that is drawn twice becomes two groups, and so do those nested in it.
    """
    most = counts.max(axis=0).astype(np.intp)
    rows = np.repeat(np.arange(len(most)), most)
    copy = np.arange(len(rows)) - (np.cumsum(most) - most)[rows]
    pool = problem.take(rows)
    random = tuple(
        own.regrouped(own.codes + own.levels * copy) if units.contain(whole) else own
        for own, whole in zip(pool.random, problem.random, strict=True)
    )
    return replace(pool, random=random), counts[:, rows] > copy
