"""The cases of a spec: each of its responses, in each group of `by`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Mask
from glmflow.candidates.candidate import checked_response
from glmflow.candidates.twins import can_have_twins, twin_of
from glmflow.data.dataset import Dataset
from glmflow.errors import Faults, GlmflowError, located, refusal
from glmflow.language.evaluator import Evaluator
from glmflow.language.parser import parse_formula
from glmflow.language.syntax import Name
from glmflow.language.values import Factor
from glmflow.selection.case import Case, plan_case
from glmflow.selection.sets import find_sets
from glmflow.spec.grids import all_models
from glmflow.spec.schema import Spec

MOST_CASES = 10_000
TWIN_CELLS = 2**22  # responses times candidates times rows in one stack of twins
FAULTS_SHOWN = 3


@dataclass(frozen=True)
class Unfitted:
    """A case that its own rows rule out, while the others go on."""

    labels: dict[str, str]
    error: GlmflowError


def plan_cases(spec: Spec, dataset: Dataset, check: Callable[[Case], None]) -> list[Case | Unfitted]:
    """`check` refuses a case that cannot meet the spec's other requests. Raises if no case is left."""
    responses = _responses(spec, dataset)
    groups = list(_groups(spec, dataset, len(responses)))
    cases: list[Case | Unfitted] = []
    for group, within in groups:
        first: Case | None = None
        twins = 0
        for response in responses:
            labels = group | response
            try:
                case = None if first is None else _twin(spec, first, labels)
                twins = twins + 1 if case else 1
                if case is None:
                    case = plan_case(spec, dataset, labels, within)
                    check(case)
                    first = case if response and can_have_twins(case.comparison, labels["response"]) else None
                if (twins + 1) * len(case.comparison) * case.comparison.n > TWIN_CELLS:
                    first = None
                cases.append(case)
            except GlmflowError as error:
                cases.append(Unfitted(labels, error))
    if all(isinstance(case, Unfitted) for case in cases):
        errors = [case.error for case in cases[:FAULTS_SHOWN] if isinstance(case, Unfitted)]
        raise GlmflowError(*dict.fromkeys(fault for error in errors for fault in error.faults))
    return cases


def _twin(spec: Spec, first: Case, labels: dict[str, str]) -> Case | None:
    if labels["response"] not in first.comparison.sample.dataset.names or first.comparison.refused:
        return None
    try:
        comparison = twin_of(first.comparison, first.labels["response"], labels["response"])
    except GlmflowError:
        return None  # planned on its own, some of its models may still serve
    return (
        None
        if comparison is None
        else replace(first, labels=labels, comparison=comparison, sets=find_sets(comparison, spec))
    )


def _responses(spec: Spec, dataset: Dataset) -> list[dict[str, str]]:
    if len(spec.responses) < 2:
        return [{}]
    faults = Faults()
    for response in spec.responses:
        with faults.gathering(), located(spec.place("response"), "`response`"):
            checked_response(response, dataset)
    if all(parse_formula(model.formula).left is not None for model in all_models(spec)):
        cause = "`response` lists several, but every formula has a left side of its own."
        raise refusal(cause, "Start the formulas with `~`.", spec.place("response"))
    faults.raise_any()
    return [{"response": response} for response in spec.responses]


def _groups(spec: Spec, dataset: Dataset, responses: int) -> Iterator[tuple[dict[str, str], Mask | None]]:
    groups = None
    if spec.by is not None:
        with located(spec.place("by"), "`by`"):
            groups = Evaluator(dataset.frame([spec.by], [spec.by])).value(Name(spec.by))
    count = responses * (len(groups.levels) if isinstance(groups, Factor) else 1)
    if not 0 < count <= MOST_CASES:
        cause = f"the spec asks for {count:,} separate analyses, and there must be from 1 to {MOST_CASES:,}."
        raise refusal(
            cause,
            "Give `by` a column of groups, not of measurements.",
            spec.place("by" if spec.by else "response"),
        )
    if not isinstance(groups, Factor):
        yield {}, None
        return
    for code, level in enumerate(groups.levels):
        yield {"group": level}, np.asarray(groups.codes == code)
