"""Requests under `validate` that cannot be met, found before anything is fitted."""

import numpy as np

from glmflow.candidates.comparison import Comparison
from glmflow.errors import Faults, Place, located, nearest, refusal
from glmflow.families.cox import FOR_A_DISTRIBUTION
from glmflow.selection.case import Case
from glmflow.spec.schema import Spec
from glmflow.spec.validation_keys import CrossValidation, PowerAnalysis, Validation
from glmflow.validation.choosing import choosing_seconds
from glmflow.validation.costs import fits_seconds, simulation_seconds
from glmflow.validation.cross_validation import MOST_PREDICTIONS
from glmflow.validation.folds import dealt_units, fold_count, group_codes, leaves_out_each_row
from glmflow.validation.pieces import can_refit
from glmflow.validation.power import assumable, batch_size, size_in_units
from glmflow.validation.simulation import can_simulate
from glmflow.validation.units import units_of

MOST_ROWS_LEFT_OUT = 10_000  # leaving out each row costs the square of their number
MOST_HOURS = 24
MOST_SIMULATED_CELLS = 100_000_000
MOST_SCORED = 1000


def check_validation(spec: Spec, case: Case) -> None:
    """Refuse, before any fit, a request under `validate` that cannot be met."""
    asked = spec.validation
    comparison = case.comparison
    faults = Faults()
    if asked is None:
        return
    for key in Validation.model_fields:
        if getattr(asked, key):
            with faults.gathering(), located(spec.place("validate", key), f"validate.{key}"):
                if not any(map(can_refit, comparison.blocks)):
                    cause = "no candidate can be refitted: Bayesian, Firth and robust fits never are."
                    raise refusal(cause, f"Remove `{key}`, or add candidates with `method: ml`.")
                _check_cost(_checked_seconds(key, spec, asked, case))
    faults.raise_any()


def _checked_seconds(key: str, spec: Spec, asked: Validation, case: Case) -> float:
    comparison = case.comparison
    if key == "power" and asked.power:
        return _power_seconds(spec, asked.power, case)
    if key == "cross_validation" and asked.cross_validation:
        return _folds_seconds(asked.cross_validation, comparison)
    if key == "influence":
        _check_leaving_out(comparison, "Remove `influence`: one row among so many seldom decides.")
        return comparison.n * choosing_seconds(comparison)
    if (units := units_of(comparison.blocks)).count < 3:
        raise refusal(f"there are only {units.count} {units.noun} to draw from.", f"Remove `{key}`.")
    return int(getattr(asked, key)) * choosing_seconds(comparison)


def _check_cost(seconds: float) -> None:
    if seconds > MOST_HOURS * 3600:
        raise refusal(
            f"the refits would take about {seconds / 3600:,.0f} hours of one core, "
            f"and the limit is {MOST_HOURS}.",
            "Ask for fewer refits, or compare fewer candidates.",
        )


def _check_leaving_out(comparison: Comparison, mend: str) -> None:
    if comparison.n > MOST_ROWS_LEFT_OUT:
        cause = f"{comparison.n:,} rows would each be left out, and the limit is {MOST_ROWS_LEFT_OUT:,}."
        raise refusal(cause, mend)


def _folds_seconds(rule: CrossValidation, comparison: Comparison) -> float:
    folds = fold_count(rule, comparison)
    frame = comparison.sample.frame
    if rule.group:
        if len(missing := np.flatnonzero(group_codes(comparison, rule.group) < 0)):
            raise refusal(
                f"`{rule.group}` is missing, so this row belongs to no fold of the cross-validation.",
                f"Fill it in, or add `filter: ! is.na({rule.group})` under `data`.",
                Place(frame.file, row=int(frame.rows[missing[0]])),
            )
        if folds < 2:
            cause = f"`{rule.group}` has only one value, so holding it out leaves nothing to fit."
            raise refusal(cause, "Name another column, or write `folds: 10`.")
    elif leaves_out_each_row(rule, comparison):
        _check_leaving_out(comparison, "Write `folds: 10`.")
    if not 2 <= folds <= (units := dealt_units(rule, comparison)).count:
        cause = f"{units.count:,} {units.noun} cannot fill {max(folds, 2):,} folds."
        raise refusal(cause, "Write `folds: loo`, or fewer folds.")
    if len(comparison.named) * comparison.n > MOST_PREDICTIONS:
        raise refusal(
            f"{len(comparison.named):,} models would each predict {comparison.n:,} rows, "
            f"and the limit is {MOST_PREDICTIONS:,} predictions.",
            "Compare fewer models.",
        )
    blocks = filter(can_refit, comparison.blocks)
    return folds * sum(fits_seconds(block, min(len(block), MOST_SCORED)) for block in blocks)


def _power_seconds(spec: Spec, asked: PowerAnalysis, case: Case) -> float:
    comparison = case.comparison
    if asked.model is None and asked.coefficients and len(comparison) > 1:
        raise refusal("`coefficients` belong to one model, but none is named.", "Add `model:` and its name.")
    if asked.model is not None or len(comparison) == 1:
        index, member = comparison.locate(0 if asked.model is None else comparison.require(asked.model))
        _check_model(spec, asked, comparison, index, member)
        blocks = [index]
    else:
        blocks = list(case.sets[0].rivals or case.sets[0].blocks)
    criterion = next((one.criterion for one in case.sets if blocks[0] in one.blocks), "")
    if not all(comparison.blocks[index].family.has_row_distribution for index in blocks):
        raise refusal("the cox family describes no distribution to simulate from.", FOR_A_DISTRIBUTION)
    if not all(can_simulate(comparison.blocks[index], criterion) for index in blocks):
        cause = "a quasi family, or `c_hat`, describes no distribution to simulate from."
        raise refusal(cause, "Use `family: negbin` or `betabinomial`, ranked by AICc.")
    for units in (units_of([comparison.blocks[index]]) for index in blocks):
        if not units.repeatable and max(asked.n) > comparison.n:
            cause = f"`n` is {max(asked.n):,}, but rows that are all correlated cannot be drawn twice."
            raise refusal(cause, f"Let every `n` be at most {comparison.n:,}.")
        if size_in_units(units, min(asked.n)) < 2:
            size = comparison.n / units.count
            raise refusal(
                f"`n` counts rows, and {min(asked.n)} do not make two {units.noun}, "
                f"which hold about {size:,.0f} each.",
                f"Multiply the numbers of {units.kind} that you want to try by {size:,.0f}.",
            )
    block = comparison.blocks[blocks[0]]
    if max(asked.n) * block.problem.size > MOST_SIMULATED_CELLS:
        most = MOST_SIMULATED_CELLS // block.problem.size
        raise refusal(f"`n` is {max(asked.n):,}, and the limit for this model is {most:,}.", "Lower `n`.")
    terms = len(block.members.terms) + sum(len(part.terms) for part in block.candidate.parts.values())
    return asked.simulations * sum(simulation_seconds(block, terms, n, batch_size(n)) for n in asked.n)


def _check_model(spec: Spec, asked: PowerAnalysis, comparison: Comparison, index: int, member: int) -> None:
    block = comparison.blocks[index]
    name = comparison.name_of(int(comparison.starts[index]) + member)
    if not can_refit(block):
        cause = f"`{name}` has `method: {block.method}`, and only maximum-likelihood fits are refitted."
        raise refusal(cause, "Name a model with `method: ml`.")
    if block.without_terms[member]:
        raise refusal(f"`{name}` has no terms to test.", "Name a model with the terms that matter.")
    estimated = block.masks(np.array([member]))[0]
    if min(asked.n) <= (size := int(estimated.sum())):
        cause = f"`{name}` has {size} parameters, which {min(asked.n)} rows cannot estimate and test."
        raise refusal(cause, f"Let every `n` be above {size}.")
    known = assumable(block, member)
    for term, value in asked.coefficients.items():
        place = spec.place("validate", "power", "coefficients", term)
        if term not in known:
            close = nearest(term, known)
            mend = f"Write `{close}`." if close else f"It has {', '.join(f'`{one}`' for one in known)}."
            raise refusal(f"`{name}` has no coefficient `{term}` to assume.", mend, place)
        if not np.isfinite(value) or (known[term][1] and value <= 0):
            need = "a number above zero" if known[term][1] else "a finite number"
            raise refusal(f"the assumed `{term}` is {value:g}.", f"Give {need}.", place)
