"""A model's survival curves beside Kaplan and Meier's, in groups of the rows."""

import json
from collections.abc import Callable, Iterator

import numpy as np

from glmflow.arrays import Array, Index, some_rows
from glmflow.candidates.block import Block
from glmflow.candidates.survival import censoring_of
from glmflow.families.kaplan_meier import kaplan_meier
from glmflow.families.response import Response
from glmflow.inference.effects.tables import described_models
from glmflow.inference.frames import Rows, stacked
from glmflow.language.deparse import deparse
from glmflow.language.factors import to_factor
from glmflow.language.interpreter import row_names
from glmflow.language.values import Column, Factor
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study, Tables
from glmflow.number_text import number_label

MOST_PANELS = 4
MOST_LINES = 6
MOST_STEPS = 150
EVEN_POINTS = 40
ROWS_AVERAGED = 5000

# (rows, times): the chance of each row's value lying past each time, on the side where it is censored.
Outlasting = Callable[[Index, Array], Array]


def tables(study: Study, blocks: list[Block]) -> Tables:
    """`blocks` are those with a censored response."""
    frames: dict[str, list[Rows]] = {"censoring": list(map(_censoring, blocks))}
    for model in described_models(study) if study.drawn else ():
        if model.block in blocks:
            for name, rows in _figure_rows(study, model):
                frames.setdefault(name, []).append(rows)
    return Tables(details={name: stacked(parts) for name, parts in frames.items()})


def _censoring(block: Block) -> Rows:
    y = block.outcome.y
    censoring = censoring_of(block.candidate.left)
    assert censoring is not None
    return {
        "left": deparse(block.candidate.left),
        "value": deparse(censoring.value),
        "is_left": y.side < 0,
        "rows": len(y),
        "censored": int(y.is_censored.sum()),
    }


def _figure_rows(study: Study, model: FittedModel) -> Iterator[tuple[str, Rows]]:
    outlasting = _by_distribution(model) if model.family.has_row_distribution else _by_baseline(model)
    rng = study.rng("survival")
    for panel, (variable, groups, are_ranges) in enumerate(_groupings(model)):
        keys = {"model": model.name, "panel": panel}
        labels = json.dumps(groups.levels)
        yield "survival_panels", {**keys, "variable": variable, "labels": labels, "are_ranges": are_ranges}
        for line in np.unique(groups.codes).tolist():
            rows = np.flatnonzero(groups.codes == line)
            yield "survival_curves", {**keys, "line": line, **_curves(model, rows, outlasting, rng)}


def _groupings(model: FittedModel) -> list[tuple[str, Factor, bool]]:
    """For each of the first few predictors, its name, its groups, and whether those are ranges of it."""
    frame = model.sample.frame
    candidate = model.candidate
    variables = (*candidate.variables, *candidate.terms.strata)
    found = []
    for name in dict.fromkeys(name.name for variable in variables for name in row_names(variable)):
        if name in frame.columns and not model.sample.dataset.is_date(name):
            groups, are_ranges = _groups(frame.columns[name])
            if 1 < len(np.unique(groups.codes)) <= MOST_LINES and groups.codes.min() >= 0:
                found.append((name, groups, are_ranges))
    return found[:MOST_PANELS] or [("", Factor(np.zeros(len(frame), np.intp), ("",)), False)]


def _groups(column: Column) -> tuple[Factor, bool]:
    """A factor's levels, a few distinct numbers, or else thirds."""
    if isinstance(column, Factor) or len(np.unique(column)) < MOST_LINES or np.isnan(column).any():
        return to_factor(column), False
    cuts = np.quantile(column, [1 / 3, 2 / 3], method="lower")
    codes = np.unique(np.searchsorted(cuts, column), return_inverse=True)[1]
    ranges = (column[codes == code] for code in range(codes.max() + 1))
    ends = (
        [number_label(float(f"{end:.3g}" if end % 1 else end)) for end in (x.min(), x.max())] for x in ranges
    )
    return Factor(codes, tuple(json.dumps(list(dict.fromkeys(pair))) for pair in ends)), True


def _curves(model: FittedModel, rows: Index, outlasting: Outlasting, rng: np.random.Generator) -> Rows:
    """Values censored on the left are times that run backwards."""
    y = model.problem.y.take(rows)
    weights = None if model.problem.weights is None else model.problem.weights[rows]
    times, observed = kaplan_meier(y.side * y.values, ~y.is_censored, weights)
    steps = times[np.diff(observed, prepend=1) < 0]
    steps = steps[np.linspace(0, len(steps) - 1, min(len(steps), MOST_STEPS)).round().astype(np.intp)]
    first = 0 if y.side > 0 and times[0] > 0 else times[0]
    grid = np.union1d(steps, np.linspace(first, times[-1], EVEN_POINTS))
    averaged = some_rows(len(rows), ROWS_AVERAGED, rng)
    with np.errstate(all="ignore"):
        chances = outlasting(rows[averaged], y.side * grid)
    return {
        "x": y.side * grid,
        "observed": np.append(1, observed)[np.searchsorted(times, grid, "right")],
        "fitted": np.average(chances, axis=0, weights=None if weights is None else weights[averaged]),
    }


def _by_distribution(model: FittedModel) -> Outlasting:
    y = model.problem.y
    scales = [np.broadcast_to(own, len(y)) for own in model.scales]

    def outlasting(rows: Index, times: Array) -> Array:
        at = Response(times, precision=None if y.precision is None else y.precision[rows, None])
        below = model.family.cdf(at, *(own[rows, None] for own in scales))
        return 1 - below if y.side > 0 else below

    return outlasting


def _by_baseline(model: FittedModel) -> Outlasting:
    from glmflow.engine.partial_likelihood import at_estimates

    partial, risks = at_estimates(model.problem, model.x[None])
    sets, y = partial.sets, model.problem.y
    hazards = np.append(partial.cumulative_hazards(risks), 0)

    def outlasting(rows: Index, times: Array) -> Array:
        strata = np.zeros(len(rows), np.intp) if y.strata is None else y.strata[rows]
        distinct, position = np.unique(strata, return_inverse=True)
        met = hazards[sets.last_by(distinct[:, None], times)][position]
        return np.asarray(np.exp(-met * np.exp(risks.log_risks[rows])))

    return outlasting
