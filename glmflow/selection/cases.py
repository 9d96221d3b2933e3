"""The cases of a spec: each of its responses, in each group of `by`."""

from collections import Counter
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
from glmflow.language.syntax import Expression, Name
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
    planned = [case for case in cases if isinstance(case, Case)]
    if never_met := [fault for fault in planned[0].unmet if all(fault in case.unmet for case in planned)]:
        raise GlmflowError(*never_met)
    return _with_baselines(cases) if len(planned) > 1 else cases


def _with_baselines(cases: list[Case | Unfitted]) -> list[Case | Unfitted]:
    """A coefficient keeps its name when the first level is absent, but is a difference from another."""
    own = [_first_levels(case) if isinstance(case, Case) else {} for case in cases]
    counts = Counter(item for levels in own for item in levels.items())
    usual = {variable: level for (variable, level), _ in reversed(counts.most_common())}
    others = [{v: (level, usual[v]) for v, level in levels.items() if level != usual[v]} for levels in own]
    return [
        replace(case, baselines=odd) if odd and isinstance(case, Case) else case
        for case, odd in zip(cases, others, strict=True)
    ]


def _first_levels(case: Case) -> dict[Expression, str]:
    return {
        variable: value.levels[0]
        for block in case.comparison.blocks
        for term in block.members.terms
        for variable in term.variables
        if block.design.is_factor(variable)
        and isinstance(value := block.design.evaluator.value(variable), Factor)
    }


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
