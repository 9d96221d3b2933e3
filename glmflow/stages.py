"""The stages of an analysis, and what they hand over. Every interface calls these and nothing else."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from glmflow.candidates.shards import Arrays, Piece, cut_pieces, fit_pieces, gather, pack
from glmflow.checks.tables import check_tables
from glmflow.data.dataset import Dataset
from glmflow.data.reading import read_new_rows, read_table, table_from_dataframe
from glmflow.data.table import Table
from glmflow.errors import Faults, located, refusal
from glmflow.inference.bayes.posterior import posterior_tables
from glmflow.inference.details import check_means, detail_tables
from glmflow.inference.methods import method_tables
from glmflow.inference.mixed.tables import random_tables
from glmflow.inference.prediction.tables import new_rows, prediction_tables
from glmflow.inference.smooths import smooth_tables
from glmflow.model.study import Study
from glmflow.results.assembly import assemble, of_cases
from glmflow.results.core import core_tables, refused_tables
from glmflow.results.summary import Summary
from glmflow.selection.case import Case
from glmflow.selection.cases import Unfitted, plan_cases
from glmflow.spec.grids import all_models
from glmflow.spec.schema import Spec
from glmflow.validation.refits import Refit, check_validation, plan_refits, run_refit, validation_tables

Progress = Callable[[float], None]  # told the planned seconds of each piece as it is done
Shards = Iterable[Mapping[str, np.ndarray]]

TABLE_MAKERS = (
    detail_tables,
    random_tables,
    smooth_tables,
    method_tables,
    posterior_tables,
    prediction_tables,
    check_tables,
)


@dataclass(frozen=True, eq=False)
class Plan:
    """All that is known before fitting. Any job can make it again from the spec and the inputs."""

    spec: Spec
    inputs: Mapping[str, Table]
    outcomes: list[Case | Unfitted]  # each response in each group, in order
    pieces: list[Piece]
    runs: list[range]  # the pieces of each shard

    @cached_property
    def cases(self) -> list[Case]:
        return [case for case in self.outcomes if isinstance(case, Case)]

    @property
    def shards(self) -> int:
        return len(self.runs)

    @property
    def seconds(self) -> float:
        return sum(piece.seconds for piece in self.pieces)

    @property
    def candidates(self) -> int:
        return sum(len(case.comparison) for case in self.cases)

    @property
    def rows(self) -> int:
        return max(case.comparison.n for case in self.cases)


@dataclass(frozen=True, eq=False)
class Ranked:
    """Each case ranked, and the refits still to make. Any job can remake it from the plan and the fits."""

    plan: Plan
    studies: list[Study]
    refits: list[tuple[int, Refit]]  # each with the position of its study
    runs: list[range]  # the refits of each shard

    @property
    def shards(self) -> int:
        return len(self.runs)

    @property
    def seconds(self) -> float:
        return sum(one.seconds for _, one in self.refits)


def read_inputs(spec: Spec, data: pd.DataFrame | None = None) -> dict[str, Table]:
    with located(spec.place("data", "path")):
        if data is not None:
            inputs = {"data": table_from_dataframe(data, spec.data)}
        elif spec.data.path is None:
            raise refusal("the spec names no data.", "Add a line such as `data: plots.csv`.")
        else:
            inputs = {"data": read_table(spec.resolve(spec.data.path), spec.data, spec.data.path)}
    if spec.predict is not None:
        with located(spec.place("predict")):
            inputs["predict"] = read_new_rows(
                spec.resolve(spec.predict), spec.data, spec.predict, inputs["data"]
            )
    return inputs


def plan(spec: Spec, inputs: Mapping[str, Table]) -> Plan:
    """Raises every fault of the spec and its data, and fits nothing."""
    outcomes = plan_cases(spec, Dataset(spec, inputs["data"]), partial(_check_requests, spec, inputs))
    pieces = cut_pieces([case.comparison for case in outcomes if isinstance(case, Case)])
    return Plan(spec, inputs, outcomes, pieces, pack([piece.seconds for piece in pieces]))


def _check_requests(spec: Spec, inputs: Mapping[str, Table], case: Case) -> None:
    faults = Faults()
    for check in (check_means, check_validation):
        with faults.gathering():
            check(spec, case)
    if "predict" in inputs:
        with faults.gathering():
            new_rows(spec, case.comparison, inputs["predict"], case.labels)
    faults.raise_any()


def fit(plan: Plan, shard: int, done: Progress = lambda seconds: None) -> Arrays:
    comparisons = [case.comparison for case in plan.cases]
    return fit_pieces(comparisons, (plan.pieces[i] for i in plan.runs[shard]), done)


def rank(plan: Plan, fits: Shards) -> Ranked:
    gathered = zip(plan.cases, gather(plan.pieces, fits), strict=True)
    studies = [Study(plan.spec, plan.inputs, case, own, len(plan.cases)) for case, own in gathered]
    refits = [(i, one) for i, study in enumerate(studies) for one in plan_refits(study, len(studies))]
    return Ranked(plan, studies, refits, pack([one.seconds for _, one in refits]))


def refit(ranked: Ranked, shard: int, done: Progress = lambda seconds: None) -> Arrays:
    arrays: Arrays = {}
    for position in ranked.runs[shard]:
        study, one = ranked.refits[position]
        arrays |= {
            f"{position}.{name}": array for name, array in run_refit(ranked.studies[study], one).items()
        }
        done(one.seconds)
    return arrays


def summarise(ranked: Ranked, refits: Shards) -> Summary:
    outcomes: list[dict[Refit, Arrays]] = [{} for _ in ranked.studies]
    for key, array in (item for shard in refits for item in shard.items()):
        position, _, name = key.partition(".")
        owner, one = ranked.refits[int(position)]
        outcomes[owner].setdefault(one, {})[name] = array
    plan, studies = ranked.plan, ranked.studies
    numbers = [i for i, case in enumerate(plan.outcomes) if isinstance(case, Case)]
    parts = [of_cases(core_tables(studies), numbers)]
    for number, study, own in zip(numbers, studies, outcomes, strict=True):
        made = [
            refused_tables(study.comparison.refused),
            *(make(study) for make in TABLE_MAKERS),
            validation_tables(study, own),
        ]
        parts += [of_cases(part, [number]) for part in made]
    for number, case in enumerate(plan.outcomes):
        if isinstance(case, Unfitted):
            parts.append(
                of_cases(refused_tables([(model, case.error) for model in all_models(plan.spec)]), [number])
            )
    return assemble(parts, [case.labels for case in plan.outcomes])
