"""Whom a question is put to: one model, or the weighted candidates of an average. Both answer alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.candidates.block import Block
from glmflow.inference.means.averaged_tests import AveragedTests
from glmflow.inference.means.grid import Cells, ReferenceGrid
from glmflow.inference.means.shared_grid import SharedGrid
from glmflow.inference.means.variables import Variables
from glmflow.inference.prediction.averaged import AVERAGED, CELLS_AT_ONCE, Weighted
from glmflow.model.expectation import Estimate, Linked
from glmflow.model.fitted import FittedModel, uncertainty_of, with_roots
from glmflow.model.marginal import expectation_of
from glmflow.model.row_design import RowDesign
from glmflow.model.study import Study
from glmflow.model.uncertainty import Adjustment, RowTests, Uncertainty
from glmflow.selection.averaging import Averaged

MOST_CANDIDATES = 256  # the best, and a sample by weight, give an average's limits
FITS_AT_ONCE = 32
ESTIMATES_AT_ONCE = 4096

Question = Callable[[Uncertainty, Index, RowDesign], Linked]  # of some members of a block, at some rows
Designs = Mapping[Block, RowDesign]


class Testable(Protocol):
    @property
    def value(self) -> Array: ...
    @property
    def std_error(self) -> Array: ...
    @property
    def df(self) -> Array: ...
    def tests(self, confidence: float, adjustment: Adjustment | None = None) -> RowTests: ...


class AskedFits(NamedTuple):
    uncertainty: Uncertainty
    members: Index
    weights: Array


class Reply:
    """`estimates` of the rows that a question asks for, from each batch of fits in `linked`."""

    def __init__(self, estimates: Testable, linked: Sequence[Linked], weights: Sequence[Array]) -> None:
        self.estimates = estimates
        self._parts = list(zip(linked, weights, strict=True))

    @cached_property
    @np.errstate(all="ignore")
    def _root(self) -> Array:
        """(rows, any), of the covariance within a model, averaged over the models."""
        roots = []
        for linked, weights in self._parts:
            root = linked.estimand.jacobian(linked.uncertainty.x) @ linked.uncertainty.root
            roots += list(root * np.sqrt(weights)[:, None, None])
        return np.asarray(np.nan_to_num(np.hstack(roots), posinf=0, neginf=0))

    def covariance(self, rows: Index) -> Array:
        return np.asarray(self._root[rows] @ self._root[rows].T)


class Asked(ABC):
    """`name` is its name among the models of a table."""

    name: str
    set: int
    grid: ReferenceGrid
    members: Mapping[Block, Index]
    fits: Sequence[AskedFits]

    @property
    def has_p_values(self) -> bool:
        return all(own.uncertainty.has_p_values for own in self.fits)

    @property
    def expectation(self) -> str:
        kinds = set(map(expectation_of, self.members))
        return kinds.pop() if len(kinds) == 1 else "both"

    def designs(self, cells: Cells) -> Designs:
        return {block: self.grid.design(cells, block, members) for block, members in self.members.items()}

    def each(self, designs: Designs, question: Question) -> list[Linked]:
        return [question(own.uncertainty, own.members, designs[own.uncertainty.block]) for own in self.fits]

    def reply(self, designs: Designs, question: Question) -> Reply:
        """For a question whose values stay on the scale of their limits."""
        linked = self.each(designs, question)
        return Reply(self._testable(linked, designs, question), linked, [own.weights for own in self.fits])

    @abstractmethod
    def _testable(self, linked: list[Linked], designs: Designs, question: Question) -> Testable: ...

    @abstractmethod
    def values(self, designs: Designs, question: Question, confidence: float) -> tuple[Estimate, Index]:
        """On the response's scale, with each row's `Gap`."""


class AskedModel(Asked):
    def __init__(self, study: Study, model: FittedModel, grid: ReferenceGrid) -> None:
        self.name = model.name
        self.set = study.ranking.set_of(model.number).about.number
        self.grid = grid
        self.members = {model.block: np.array([model.member])}
        self.fits = [AskedFits(model.uncertainty, np.array([model.member]), np.ones(1))]

    def _testable(self, linked: list[Linked], designs: Designs, question: Question) -> Testable:
        return linked[0].on_link_scale

    def values(self, designs: Designs, question: Question, confidence: float) -> tuple[Estimate, Index]:
        (linked,) = self.each(designs, question)
        return linked.estimate(confidence), linked.gaps


class AskedAverage(Asked):
    """A candidate that lacks a variable takes part too: it says that the variable makes no difference."""

    name = AVERAGED

    def __init__(self, study: Study, averaged: Averaged, variables: Variables) -> None:
        self.study = study
        self.averaged = averaged
        self.set = averaged.set
        self.candidates = Weighted.of(averaged)
        self.grid = SharedGrid(variables, study.comparison, self.candidates.numbers).grid
        blocks = study.comparison.by_block(self.candidates.numbers)
        self.members = {study.comparison.blocks[index]: members for index, members, _ in blocks}

    @cached_property
    def fits(self) -> Sequence[AskedFits]:  # type: ignore[override]
        return [
            AskedFits(uncertainty_of(block, with_roots(self.study.ranking, index, members)), members, weights)
            for index, block, members, weights in self._runs(
                self.candidates.at_most(MOST_CANDIDATES), FITS_AT_ONCE
            )
        ]

    def _runs(self, candidates: Weighted, size: int) -> Iterator[tuple[int, Block, Index, Array]]:
        comparison = self.study.comparison
        for index, members, positions in comparison.by_block(candidates.numbers):
            for run in slices(len(members), size):
                yield index, comparison.blocks[index], members[run], candidates.weights[positions[run]]

    def _testable(self, linked: list[Linked], designs: Designs, question: Question) -> Testable:
        tests = AveragedTests(linked, [own.weights for own in self.fits])
        if len(self.candidates.numbers) > MOST_CANDIDATES:
            tests.value = np.where(np.isnan(tests.value), np.nan, self._over_all(designs, question))
        return tests

    def _over_all(self, designs: Designs, question: Question) -> Array:
        """An estimate needs no covariance, and so no refit, unless it may be on its way to infinity."""
        ranking = self.study.ranking
        size = min(CELLS_AT_ONCE // max(map(len, designs.values())) ** 2, ESTIMATES_AT_ONCE)
        total = weight = np.zeros(1)
        for index, block, members, weights in self._runs(self.candidates, size):
            fits = ranking.fits[index].take(members)
            if may_run_away := np.isinf(fits.variances).any():
                fits = with_roots(ranking, index, members)
            linked = question(uncertainty_of(block, fits), members, designs[block])
            values = linked.estimand.at(fits.coefficients)
            is_known = np.isfinite(values) & linked.estimand.estimable()
            if may_run_away:
                is_known &= np.isfinite(linked.on_link_scale.std_error)
            total = total + weights @ np.where(is_known, values, 0)
            weight = weight + weights @ is_known
        return total / weight

    def values(self, designs: Designs, question: Question, confidence: float) -> tuple[Estimate, Index]:
        tests = AveragedTests(self.each(designs, question), [own.weights for own in self.fits])
        limits = tests.limits(np.full(len(tests.value), 1 - confidence))
        return Estimate(tests.value, tests.std_error, *limits), tests.gaps
