"""One response in one group of rows, planned up to the point of fitting."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from glmflow.arrays import Mask
from glmflow.candidates.comparison import Comparison, build_comparison
from glmflow.data.dataset import Dataset
from glmflow.errors import Fault, Faults, located
from glmflow.estimators.registry import check_before_fitting
from glmflow.language.syntax import Expression
from glmflow.selection.nesting import Nesting
from glmflow.selection.ratio_tests import Pair, requested_pairs
from glmflow.selection.restricted import check_restricted_ranking
from glmflow.selection.sample_size import asked_sample_size
from glmflow.selection.sets import ModelSet, find_sets
from glmflow.spec.schema import Spec


@dataclass(frozen=True, eq=False)
class Case:
    """`labels` holds its `group` and `response`, where the spec has several. They lead every table."""

    labels: dict[str, str]
    comparison: Comparison
    sets: list[ModelSet]
    nesting: Nesting
    requested: list[Pair]
    unmet: tuple[Fault, ...]  # requests that these rows rule out, though other cases may meet them
    # Each factor whose first level here is not that of the other cases: the level used, and the usual one.
    baselines: Mapping[Expression, tuple[str, str]] = field(default_factory=dict)


def plan_case(spec: Spec, dataset: Dataset, labels: dict[str, str], within: Mask | None) -> Case:
    response = labels.get("response", next(iter(spec.responses), None))
    comparison = build_comparison(spec, dataset, response, within, one_of_many=bool(labels))
    nesting = Nesting(comparison)
    faults = Faults()
    unmet = Faults()
    with faults.gathering():
        sets = find_sets(comparison, spec)
        check_restricted_ranking(spec, comparison, sets)
    with faults.gathering():
        asked_sample_size(spec, comparison.sample)  # a faulty one is refused before any fit
    requested = requested_pairs(spec, comparison, nesting, unmet if labels else faults)
    for name in spec.report.detail:
        with (
            (unmet if labels else faults).gathering(),
            located(spec.place("report", "detail"), "report.detail"),
        ):
            if name != "all" and not comparison.was_refused(name):
                comparison.require(name)
    with faults.gathering():
        check_before_fitting(comparison.blocks)
    faults.raise_any()
    return Case(labels, comparison, sets, nesting=nesting, requested=requested, unmet=tuple(unmet.found))
