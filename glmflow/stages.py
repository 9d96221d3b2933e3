"""The stages of an analysis, and what they hand over. Every interface calls these and nothing else."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmflow.candidates.comparison import Comparison, build_comparison
from glmflow.candidates.shards import Arrays, Piece, cut_pieces, fit_pieces, gather, pack
from glmflow.data.dataset import Dataset
from glmflow.data.reading import read_table, table_from_dataframe
from glmflow.data.table import Table
from glmflow.errors import located, refusal
from glmflow.inference.estimates import coefficients_table, fit_table
from glmflow.results import rankings
from glmflow.results.summary import Summary
from glmflow.selection.nesting import Nesting
from glmflow.selection.passengers import extended
from glmflow.selection.ranking import rank
from glmflow.selection.ratio_tests import Pair, requested_pairs, tested_pairs, tests_table
from glmflow.selection.sets import ModelSet, find_sets
from glmflow.spec.schema import Spec


@dataclass(frozen=True, eq=False)
class Plan:
    """All that is known before fitting. Any job can make it again from the spec and the inputs."""

    spec: Spec
    inputs: Mapping[str, Table]
    comparison: Comparison
    sets: list[ModelSet]
    nesting: Nesting
    requested: list[Pair]
    pieces: list[Piece]
    runs: list[range]  # the pieces of each shard

    @property
    def shards(self) -> int:
        return len(self.runs)

    @property
    def candidates(self) -> int:
        return len(self.comparison)

    @property
    def rows(self) -> int:
        return self.comparison.n


def read_inputs(spec: Spec, data: pd.DataFrame | None = None) -> dict[str, Table]:
    with located(spec.place("data", "path")):
        if data is not None:
            return {"data": table_from_dataframe(data, spec.data)}
        if spec.data.path is None:
            raise refusal("the spec names no data.", "Add a line such as `data: plots.csv`.")
        return {"data": read_table(spec.resolve(spec.data.path), spec.data, spec.data.path)}


def plan(spec: Spec, inputs: Mapping[str, Table]) -> Plan:
    """Raises every fault of the spec and its data, and fits nothing."""
    comparison = build_comparison(spec, Dataset(spec, inputs["data"]), next(iter(spec.responses), None))
    nesting, pieces = Nesting(comparison), cut_pieces([comparison])
    sets, requested = find_sets(comparison, spec), requested_pairs(spec, comparison, nesting)
    return Plan(spec, inputs, comparison, sets, nesting, requested, pieces, pack([p.seconds for p in pieces]))


def fit(plan: Plan, shard: int, done: Callable[[float], None] = lambda seconds: None) -> Arrays:
    return fit_pieces([plan.comparison], (plan.pieces[i] for i in plan.runs[shard]), done)


def summarise(plan: Plan, fits: Iterable[Mapping[str, np.ndarray]]) -> Summary:
    ranking = rank(plan.comparison, plan.sets, gather(plan.pieces, fits)[0], plan.spec)
    table, numbers = (
        rankings.ranking_table(ranking, extended(ranking, plan.nesting)),
        rankings.tabled(ranking),
    )
    detailed = np.array(
        [n for one in ranking.sets for n in (one.best, one.largest) if n is not None], dtype=np.intp
    )
    tables = {
        "ranking": table,
        "selection": rankings.selection_table(ranking, table, numbers),
        "tests": tests_table(ranking, plan.nesting, tested_pairs(ranking, plan.nesting, plan.requested)),
        "coefficients": coefficients_table(ranking, numbers, plan.spec.confidence),
        "fit": fit_table(ranking, numbers),
    }
    details = {
        "sets": rankings.sets_table(ranking),
        "models": rankings.models_table(ranking, numbers, detailed),
        **rankings.rows_tables(plan.comparison.sample),
    }
    return Summary(tables, details)
