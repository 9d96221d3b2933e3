"""The combinations of a model's keys that cannot be fitted. They are refused, never ignored."""

from collections.abc import Iterator
from itertools import takewhile

from glmflow.candidates.blame import blamed
from glmflow.errors import refusal
from glmflow.estimators.base import PART_KEYS, Complaint
from glmflow.estimators.registry import estimator_named
from glmflow.families.base import Family
from glmflow.families.cox import FOR_A_DISTRIBUTION
from glmflow.families.likelihood import Likelihood
from glmflow.language.parser import parse_expression
from glmflow.language.syntax import Call, Expression, Name, parts_of
from glmflow.language.terms import Terms
from glmflow.spec.fields import listed
from glmflow.spec.grids import ModelSpec, is_none
from glmflow.spec.schema import Spec


def check_keys(model: ModelSpec, spec: Spec, family: Family, link: str) -> None:
    """`family` is still without its zero part."""
    _refuse_first(model, _of_parts(model, family))
    _refuse_first(model, estimator_named(model.method).complaints_of_keys(model, family, link))
    _refuse_first(model, _of_correlation(model, family, link))
    _refuse_first(model, _of_unused(model, spec))


def check_part(key: str, terms: Terms) -> None:
    """`terms` are those of the formula under `key`, which is not the mean's."""
    if terms.random or terms.smooths:
        raise refusal(f"`{key}` takes no random effects or smooths.", "Keep them in the model's `formula`.")
    if not (terms.intercept or terms.terms or (key == "dispersion" and terms.offsets)):
        raise refusal(f"`{key}` has nothing to estimate.", "Write `~ 1` for a constant, or `none`.")


def check_terms(model: ModelSpec, likelihood: Likelihood, terms: Terms, dispersion: Terms | None) -> None:
    _refuse_first(model, _of_terms(model, likelihood, terms))
    _refuse_first(model, _of_known_variances(likelihood.family, dispersion))
    _refuse_first(model, _of_intercepts(likelihood.family, {"formula": terms, "dispersion": dispersion}))


def order_is_given(left: Expression, spec: Spec, before: str | None = None) -> bool:
    """Whether the spec lists the levels of a response. A derived column sees those derived `before` it."""
    if isinstance(left, Name):
        earlier = list(takewhile(lambda name: name != before, spec.data.derive))
        return bool(spec.data.factors.get(left.name)) or (
            left.name in earlier
            and order_is_given(parse_expression(spec.data.derive[left.name]), spec, left.name)
        )
    if not isinstance(left, Call) or not left.arguments:
        return False
    if left.function == "cut" or (left.function == "factor" and len(parts_of(left)) > 1):
        return True
    return left.function in ("(", "I", "factor") and order_is_given(left.arguments[0], spec, before)


def _refuse_first(model: ModelSpec, complaints: Iterator[Complaint]) -> None:
    for key, cause, mend in complaints:
        with blamed(model, key):
            raise refusal(cause, mend)


def _parts(model: ModelSpec) -> list[str]:
    return [key for key in PART_KEYS if getattr(model, key)]


def _of_parts(model: ModelSpec, family: Family) -> Iterator[Complaint]:
    for key in _parts(model):
        if objection := family.objection_to(key):
            yield key, f"the {family.name} family takes no `{key}`, as {objection.reason}.", objection.mend


def _of_correlation(model: ModelSpec, family: Family, link: str) -> Iterator[Complaint]:
    if not model.correlation:
        return
    as_effect = f"Add `+ {model.correlation}` to the formula instead, where it is a random effect."
    if not family.has_row_distribution:
        as_effect = f"{FOR_A_DISTRIBUTION} {as_effect}"
    if family.uncensored is not family:
        yield "correlation", "a censored row has no residual for `correlation`.", as_effect
    if not family.has_normal_errors:
        yield "correlation", f"the {family.name} family has no normal residual for `correlation`.", as_effect
    if link != "identity":
        yield "correlation", f"`correlation` needs the identity link, not the {link} link.", as_effect
    for key in _parts(model):
        if key != "dispersion":
            yield "correlation", f"`correlation` cannot go with `{key}`.", as_effect
    estimator = estimator_named(model.method)
    if not estimator.maximises_likelihood:
        mend = as_effect if estimator.takes_random_effects else "Remove it, or write `method: ml`."
        yield "correlation", f"`method: {model.method}` takes no `correlation`.", mend


def _of_unused(model: ModelSpec, spec: Spec) -> Iterator[Complaint]:
    if "zero_link" in model.places and not (model.zero_inflation or model.hurdle):
        # In a grid, it is enough that one candidate has a zero part.
        grids = [grid for name, grid in spec.models.items() if model.name.startswith(f"{name}[")]
        grids += [spec.dredge] if spec.dredge and model.cell else []
        formulas = (
            text for grid in grids for key in (grid.zero_inflation, grid.hurdle) for text in listed(key) or ()
        )
        if all(map(is_none, formulas)):
            yield (
                "zero_link",
                "`zero_link` has no zero part to act on.",
                "Add `zero_inflation` or `hurdle`, or remove it.",
            )
    if model.priors and not estimator_named(model.method).takes_priors:
        methods = (other.method or spec.method for other in (*spec.models.values(), spec.dredge) if other)
        if "priors" in model.places or not any(estimator_named(method).takes_priors for method in methods):
            yield "priors", "`priors` are used only by `method: bayes`.", "Add that method, or remove them."


def _of_terms(model: ModelSpec, likelihood: Likelihood, terms: Terms) -> Iterator[Complaint]:
    family = likelihood.family
    estimator = estimator_named(model.method)
    yield from estimator.complaints_of_terms(terms)
    if terms.random and not family.has_likelihood:
        cause = f"random effects need a likelihood, and the {family.name} family has none."
        yield "formula", cause, family.for_extra_scatter


def _of_known_variances(family: Family, dispersion: Terms | None) -> Iterator[Complaint]:
    if dispersion and not (dispersion.intercept or dispersion.terms or family.has_normal_errors):
        cause = (
            f"`dispersion` has nothing to estimate, and the {family.name} family takes no known variances."
        )
        yield "dispersion", cause, "Remove the `0`, or write `family: gaussian`."


def _of_intercepts(family: Family, formulas: dict[str, Terms | None]) -> Iterator[Complaint]:
    objection = family.objection_to_no_intercept()
    for key, terms in formulas.items():
        if objection and terms is not None and not terms.intercept:
            yield key, f"{objection.reason}, so it cannot be removed.", objection.mend
