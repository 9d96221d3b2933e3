"""A case once it is fitted and ranked: what every further table is made from."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from glmflow.arrays import Index
from glmflow.candidates.comparison import Comparison
from glmflow.data.table import Table
from glmflow.model.fitted import FittedModel, fitted_model
from glmflow.model.plotted import plotted_number
from glmflow.selection.averaging import Averaged, choose_averaged
from glmflow.selection.case import Case
from glmflow.selection.ranking import Ranking
from glmflow.selection.ratio_tests import Pair, tested_pairs
from glmflow.selection.uninformative import extended
from glmflow.spec.schema import Spec

DREDGED_IN_TABLES = 1000
MOST_PAGES = 40  # past this many cases, none is described in detail unless the spec asks
DREDGED_IN_DETAIL = 10  # under `detail: all`


@dataclass(frozen=True)
class Tables:
    """What one part of the analysis adds. Frames of one name, from several parts, are stacked.

    `tables` are published, and `details` serve the report. `columns` adds to, or overwrites, the cells of
    a published table, in the rows that match on `model`, `part` and `term`, or `reduced` and `full`.
    """

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    details: dict[str, pd.DataFrame] = field(default_factory=dict)
    columns: dict[str, pd.DataFrame] = field(default_factory=dict)


class Study:
    """`cases` counts the studies of the whole run."""

    def __init__(
        self, spec: Spec, inputs: Mapping[str, Table], case: Case, ranking: Ranking, cases: int = 1
    ) -> None:
        self.spec = spec
        self.inputs = inputs
        self.case = case
        self.ranking = ranking
        self.cases = cases
        self._models: dict[int, FittedModel] = {}

    @property
    def comparison(self) -> Comparison:
        return self.case.comparison

    @property
    def drawn(self) -> bool:
        """Whether it gets a full page of its own, with figures."""
        return self.cases <= MOST_PAGES

    @cached_property
    def extends(self) -> Index:
        return extended(self.ranking, self.case.nesting)

    @cached_property
    def pairs(self) -> list[Pair]:
        """The rows of `tests`."""
        return tested_pairs(self.ranking, self.case.nesting, self.case.requested)

    @cached_property
    def averaged(self) -> list[Averaged]:
        """One for each set that has a ranked candidate, and weights."""
        ranked = (one for one in self.ranking.sets if len(one.ranked) and one.about.has_weights)
        return [choose_averaged(self.ranking, one, self.extends, self.spec.average) for one in ranked]

    @cached_property
    def detailed(self) -> list[FittedModel]:
        """The models that are described in full, in the order of the ranking."""
        return [self.model(number) for number in self.detailed_numbers]

    @cached_property
    def detailed_numbers(self) -> list[int]:
        ranking, asked = self.ranking, self.spec.report.detail
        if not (self.drawn or asked or self.spec.means or self.spec.anova):
            return []
        order = ranking.order
        chosen = [number for name in asked if (number := self.comparison.find(name)) is not None]
        chosen += [number for number in self.plotted.values() if number is not None]
        if not asked or "all" in asked:
            chosen += [
                number for one in ranking.sets for number in (one.best, one.largest) if number is not None
            ]
        if "all" in asked:
            chosen += [
                *self.comparison.named.values(),
                *order[order >= len(self.comparison.named)][:DREDGED_IN_DETAIL],
            ]
        return [int(number) for number in order[np.isin(order, chosen) & ranking.usable[order]]]

    @cached_property
    def plotted(self) -> dict[str, int | None]:
        """The model of each of the user's own figures, if there is one."""
        return {name: plotted_number(plot, self.ranking) for name, plot in self.spec.report.plots.items()}

    @cached_property
    def tabled(self) -> Index:
        """The candidates of the longer tables: those named, the best dredged, the null and the largest."""
        order = self.ranking.order
        if len(order) <= DREDGED_IN_TABLES:
            return order
        dredged = order >= len(self.comparison.named)
        marked = [
            number for one in self.ranking.sets for number in (one.null, one.largest) if number is not None
        ]
        marked += [
            *self.detailed_numbers,
            *self._best_of_cells(),
            *(number for pair in self.pairs for number in pair),
        ]
        return order[
            np.flatnonzero(~dredged | (np.cumsum(dredged) <= DREDGED_IN_TABLES) | np.isin(order, marked))
        ]

    def _best_of_cells(self) -> list[int]:
        """So that the tables, and the Methods that are made from them, leave out no cell of a grid."""
        cells = self.comparison.cells.values()
        if len(cells) < 2:
            return []
        order = self.ranking.order
        blocks = self.comparison.block_of(order)
        return [int(number) for own in cells for number in order[np.isin(blocks, own)][:1]]

    def is_named_in_detail(self, model: FittedModel) -> bool:
        asked = self.spec.report.detail
        return any(name == "all" or self.comparison.find(name) == model.number for name in asked)

    def model(self, number: int) -> FittedModel:
        if number not in self._models:
            self._models[number] = fitted_model(self.ranking, number)
        return self._models[number]

    def rng(self, *purpose: object) -> np.random.Generator:
        """A stream that depends on the seed, the case and `purpose` alone, so that any shard can draw it."""
        words = (zlib.crc32(str(word).encode()) for word in (*self.case.labels.values(), *purpose))
        return np.random.default_rng([self.spec.seed, *words])
