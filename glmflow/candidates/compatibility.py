"""The combinations of a model's keys that cannot be fitted. They are refused, never ignored."""

from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from glmflow.candidates.blame import blamed
from glmflow.errors import refusal
from glmflow.families.base import Family
from glmflow.families.likelihood import Likelihood
from glmflow.language.parser import parse_expression
from glmflow.language.syntax import Call, Expression, Name, parts_of
from glmflow.language.terms import Terms
from glmflow.spec.fields import listed
from glmflow.spec.grids import ModelSpec, is_none
from glmflow.spec.schema import Spec

Complaint = tuple[str, str, str]  # the key to blame, the cause and the mend

METHOD_MODELS = {"firth": ("binomial", "logit"), "robust": ("gaussian", "identity")}
FOR_QUASI = "Use `family: negbin` for counts, or `betabinomial` for successes out of trials."


def check_keys(model: ModelSpec, spec: Spec, family: Family, link: str) -> None:
    """`family` is still without its zero part."""
    for complaints in (_of_parts(model, family), _of_method(model, family, link), _of_unused(model, spec)):
        _refuse_first(model, complaints)


def check_terms(
    model: ModelSpec, spec: Spec, likelihood: Likelihood, terms: Terms, dispersion: Terms | None
) -> None:
    _refuse_first(model, _of_terms(model, spec, likelihood, terms))
    if likelihood.family.has_thresholds:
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
    return [key for key in ("zero_inflation", "hurdle", "dispersion") if getattr(model, key)]


def _of_parts(model: ModelSpec, family: Family) -> Iterator[Complaint]:
    measure = family.support.measure
    lacks_zero = not family.support.holds(np.zeros(1))[0]
    for key in _parts(model):
        cause = f"the {family.name} family takes no `{key}`"
        if family.quasi:
            yield key, f"{cause}, as it has no likelihood.", FOR_QUASI
        elif family.has_thresholds and key != "dispersion":
            yield key, f"{cause}, as the lowest class has a threshold of its own.", "Remove it."
        elif key == "dispersion" and not (family.parameters or family.has_thresholds):
            yield key, f"{cause}, as its mean fixes its variance.", FOR_QUASI
        elif key == "zero_inflation" and lacks_zero:
            yield key, f"{cause}, as it has no zeros of its own.", "Write `hurdle` in its place."
        elif key != "dispersion" and measure == "density" and not lacks_zero:
            yield (
                key,
                f"{cause}, as zero is a value like any other to it.",
                "For zeros and amounts above zero, give `hurdle` to `gamma` or `lognormal`.",
            )


def _of_method(model: ModelSpec, family: Family, link: str) -> Iterator[Complaint]:
    if model.method == "bayes" and family.quasi:
        yield (
            "method",
            f"`method: bayes` needs a likelihood, and the {family.name} family has none.",
            FOR_QUASI,
        )
    if needed := METHOD_MODELS.get(model.method):
        if (family.name, link) != needed:
            cause = f"`method: {model.method}` is for the {needed[0]} family with the {needed[1]} link."
            yield "method", cause, "Change the family and link, or write `method: ml`."
        for key in _parts(model):
            yield key, f"`method: {model.method}` takes no `{key}`.", "Remove it, or write `method: ml`."


def _of_unused(model: ModelSpec, spec: Spec) -> Iterator[Complaint]:
    if "zero_link" in model.places and not (model.zero_inflation or model.hurdle):
        # In a grid, it is enough that one candidate has a zero part.
        grids = (grid for name, grid in spec.models.items() if model.name.startswith(f"{name}["))
        formulas = (
            text for grid in grids for key in (grid.zero_inflation, grid.hurdle) for text in listed(key) or ()
        )
        if all(map(is_none, formulas)):
            yield (
                "zero_link",
                "`zero_link` has no zero part to act on.",
                "Add `zero_inflation` or `hurdle`, or remove it.",
            )
    if model.priors and model.method != "bayes":
        others = filter(None, (*spec.models.values(), spec.dredge))
        if "priors" in model.places or all((other.method or spec.method) != "bayes" for other in others):
            yield "priors", "`priors` are used only by `method: bayes`.", "Add that method, or remove them."


def _of_terms(model: ModelSpec, spec: Spec, likelihood: Likelihood, terms: Terms) -> Iterator[Complaint]:
    family = likelihood.family
    if model.method in METHOD_MODELS and (terms.random or terms.smooths):
        other = "`method: bayes`" if model.method == "firth" else "`family: student`"
        cause = f"`method: {model.method}` takes no random effects or smooths."
        yield "method", cause, f"Remove them, or use {other} in its place."
    if family.quasi and terms.random:
        yield (
            "formula",
            f"random effects need a likelihood, and the {family.name} family has none.",
            FOR_QUASI,
        )
    linear = (family.name, likelihood.link.name) == ("gaussian", "identity") and not _parts(model)
    # At the top of a spec, `reml` is for whichever candidates have random effects.
    if model.reml and (not linear or model.method != "ml" if terms.random else not spec.reml):
        cause = "`reml` is for gaussian models with random effects, the identity link and a constant sigma."
        yield "reml", cause, "Remove it, or write `reml: false` in this model."


def _of_intercepts(family: Family, formulas: dict[str, Terms | None]) -> Iterator[Complaint]:
    cause = f"the thresholds of the {family.name} family stand for the intercept, so it cannot be removed."
    for key, terms in formulas.items():
        if terms is not None and not terms.intercept:
            yield key, cause, "Take the `0` or `- 1` out of the formula."
