"""What `Surv()` on the left and `strata()` on the right make of a candidate, and what they rule out."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Index
from glmflow.candidates.blame import blamed
from glmflow.errors import refusal
from glmflow.estimators.base import Complaint, Estimator
from glmflow.estimators.registry import estimator_named
from glmflow.families.base import Family
from glmflow.families.censored import Censored
from glmflow.families.cox import FOR_A_DISTRIBUTION
from glmflow.families.location_scale import LocationScale
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.factors import to_factor
from glmflow.language.functions.site import several_columns
from glmflow.language.functions.survival import SIDES
from glmflow.language.functions.table import match_arguments
from glmflow.language.syntax import Call, Expression, names_in, parts_of
from glmflow.language.terms import Terms
from glmflow.language.transform import unwrapped
from glmflow.language.values import Matrix
from glmflow.spec.grids import ModelSpec
from glmflow.terms.design import Design


class Censoring(NamedTuple):
    """`side` is 1 where a censored row lies above its `value`, and -1 where it lies below."""

    value: Expression
    side: int


def censoring_of(left: Expression) -> Censoring | None:
    call = unwrapped(left)
    if not (isinstance(call, Call) and call.function == "Surv"):
        return None
    named = match_arguments(call).named
    return Censoring(named["time"], SIDES.get(named.get("type"), 1))


def family_for(left: Expression, family: Family) -> Family:
    """The family as it describes this left side."""
    censoring = censoring_of(left)
    if not family.has_row_distribution:
        if censoring is None or censoring.side < 0:
            cause = f"the {family.name} family needs times that are censored on the right."
            raise refusal(
                cause, "Write the response as `Surv(time, event)`, with 1 for an event that was seen."
            )
        return family
    if censoring is None:
        return family
    if not isinstance(family, LocationScale):
        cause = f"the {family.name} family takes no censored response."
        raise refusal(cause, "Write `family: weibull`, `lognormal`, `gaussian` or `cox`.")
    return Censored(family)


def check_survival(
    model: ModelSpec, left: Expression, terms: Terms, parts: Mapping[str, Terms], family: Family
) -> None:
    if any(own.strata for own in parts.values()):
        with blamed(model, "formula"):
            raise refusal("`strata()` belongs in a model's `formula` alone.", "Write the column itself.")
    for key, cause, mend in _complaints(left, terms, family, estimator_named(model.method)):
        with blamed(model, key):
            raise refusal(cause, mend)


def _complaints(left: Expression, terms: Terms, family: Family, estimator: Estimator) -> Iterator[Complaint]:
    if terms.strata and family.has_row_distribution:
        mend = "For a spread that differs between groups, write `dispersion: ~ group`."
        yield "formula", f"`strata()` is for the cox family, not the {family.name}.", mend
    if censoring_of(left) is None:
        return
    if not estimator.takes_parts:
        yield "method", f"`method: {estimator.name}` takes no censored response.", "Write `method: ml`."
    for variable in set(terms.variables) & set(parts_of(unwrapped(left))):
        cause = f"`{deparse(variable)}` is in the response, so it cannot also be a predictor."
        yield "formula", cause, "Remove it from the right side."
    if not family.has_row_distribution:
        yield from _of_partial_likelihood(terms, family, estimator)


def _of_partial_likelihood(terms: Terms, family: Family, estimator: Estimator) -> Iterator[Complaint]:
    reason = f"the {family.name} family leaves the distribution of the times open, and so takes no"
    if not estimator.maximises_likelihood:
        yield "method", f"{reason} `method: {estimator.name}`.", FOR_A_DISTRIBUTION
    for effect in terms.random:
        mend = f"{FOR_A_DISTRIBUTION} Or compare rows only within groups, by `strata(group)`."
        yield "formula", f"{reason} random effects, such as `{effect.label}`.", mend
    if terms.smooths:
        yield "formula", f"{reason} smooths.", f"{FOR_A_DISTRIBUTION} Or write a fixed spline, as `ns(x, 3)`."
    in_terms = {name for variable in terms.variables for name in names_in(variable)}
    for variable in in_terms.intersection(terms.strata):
        cause = (
            f"`{deparse(variable)}` makes the strata, whose hazards are not compared, so no term can use it."
        )
        yield "formula", cause, "Remove it from the terms. For effects that differ between strata, use `by`."


def strata_of(terms: Terms, evaluator: Evaluator) -> Index | None:
    """Each row's stratum, numbered by first appearance, so that the same groups have the same numbers."""
    codes = []
    for variable in terms.strata:
        if isinstance(value := evaluator.value(variable), Matrix):
            raise several_columns(variable)
        codes.append(to_factor(value).codes)
    if not codes:
        return None
    _, firsts, strata = np.unique(codes, axis=1, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[strata.ravel()] if len(firsts) > 1 else None


def refuse_constant_in_strata(design: Design, strata: Index) -> None:
    """Rows are compared only within a stratum."""
    values = design.columns.values
    firsts = np.unique(strata, return_index=True)[1]
    is_constant = (values == values[:, firsts[strata]]).all(axis=1) & (np.ptp(values, axis=1) > 0)
    if is_constant.any():
        cause = (
            f"`{design.names[is_constant.argmax()]}` never varies within a stratum, so it has no estimate."
        )
        raise refusal(cause, "Remove its term, or the `strata()`.")
