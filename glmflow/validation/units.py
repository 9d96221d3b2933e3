"""What is drawn in a resample: rows or, where they depend on one another, whole groups or blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from glmflow.arrays import Index, Mask
from glmflow.candidates.block import Block
from glmflow.engine.problem import Problem
from glmflow.engine.random_effect import RandomEffect

if TYPE_CHECKING:
    from glmflow.terms.covariance.placement import Placed

SUBSAMPLE_SHARE = 0.632
LEAST_LEVELS = 3  # a subsample of fewer has one level, and so no variance
LEAST_SERIES = 5  # fewer give too few distinct draws, so they are cut into blocks


@dataclass(frozen=True, eq=False)
class Units:
    """`codes` gives each row's unit. `name` is the grouping factor's, or None for single rows.

    Units of the `kind` "blocks" are neighbouring rows under the structure `name`. `crossed` holds the other
    outermost factors. They are `linked` if some structure correlates the rows of different units.
    """

    codes: Index
    count: int
    name: str | None = None
    kind: Literal["groups", "blocks"] = "groups"
    crossed: tuple["Units", ...] = ()
    linked: bool = False
    repeatable: bool = True  # whether one can be drawn twice, which a residual correlation may forbid

    @property
    def subsample_size(self) -> int:
        return round(SUBSAMPLE_SHARE * self.count)

    @property
    def noun(self) -> str:
        return f"{self.kind} of `{self.name}`" if self.name else "rows"

    @property
    def facts(self) -> dict[str, object]:
        """What the report says of them."""
        return {"unit": self.name or "", "unit_kind": self.kind, "units": self.count}

    def hold(self, codes: Index) -> bool:
        """Whether the rows that share each of these `codes` lie within one unit."""
        homes = np.zeros(codes.max() + 1, np.intp)
        homes[codes] = self.codes
        return bool((homes[codes] == self.codes).all())

    def contain(self, effect: RandomEffect) -> bool:
        """Whether each of the effect's groups, or of its series, lies within one unit."""
        return self.hold(
            effect.codes if effect.correlation is None else effect.correlation.blocks[effect.codes]
        )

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
    factors = [
        Units(part.effect.codes, part.effect.levels, part.term.group_label)
        for block in blocks
        for part in block.random
        if part.placed is None
    ]
    structures = structures_of(blocks)
    units = _outermost([*factors, *map(_units_under, structures)])
    if units is None:
        rows = blocks[0].design.rows
        return Units(np.arange(rows), rows)
    spanning = [placed for placed in structures if not units.hold(placed.row_blocks)]
    repeatable = units.kind == "groups" and not any(placed.setting.residual for placed in spanning)
    return replace(units, linked=bool(spanning), repeatable=repeatable)


def held_out_units(blocks: Sequence[Block]) -> Units | None:
    """The series or blocks that a fold must hold whole. None without a structure."""
    return _outermost([_units_under(placed) for placed in structures_of(blocks)])


def structures_of(blocks: Sequence[Block]) -> list["Placed"]:
    def of(block: Block) -> Iterator["Placed | None"]:
        yield block.correlation
        yield from (part.placed for part in block.random)

    return list(dict.fromkeys(placed for block in blocks for placed in of(block) if placed))


def _units_under(placed: "Placed") -> Units:
    series = placed.row_blocks
    if series.max() + 1 >= LEAST_SERIES:
        return Units(series, int(series.max()) + 1, placed.call.group_label)
    codes = placed.neighbourhoods[placed.codes]
    return Units(codes, int(codes.max()) + 1, placed.call.label, kind="blocks")


def _outermost(candidates: Sequence[Units]) -> Units | None:
    distinct: list[Units] = []
    for one in sorted(candidates, key=lambda one: -one.count):
        is_inner = any(other.count < one.count and other.hold(one.codes) for other in candidates)
        if not is_inner and not any(other.hold(one.codes) for other in distinct):
            distinct.append(one)
    if not distinct:
        return None
    first, *others = distinct
    return replace(first, crossed=tuple(other for other in others if other.count >= LEAST_LEVELS))


def pooled(problem: Problem, counts: Index, units: Units) -> tuple[Problem, Mask]:
    """One problem with enough copies of each row for every draw of `counts`, and the rows that each takes.

    A group that is drawn twice becomes two groups, and so do those nested in it.
    """
    most = counts.max(axis=0).astype(np.intp)
    rows = np.repeat(np.arange(len(most)), most)
    copy = np.arange(len(rows)) - (np.cumsum(most) - most)[rows]
    pool = replace(problem, correlation=None).take(rows)
    random = tuple(
        own.regrouped(own.codes + own.levels * copy) if units.contain(whole) else own
        for own, whole in zip(pool.random, problem.random, strict=True)
    )
    correlation = problem.correlation and problem.correlation.take(rows, copy)
    return replace(pool, random=random, correlation=correlation), counts[:, rows] > copy
