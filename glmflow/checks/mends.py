"""The line of a spec that answers a finding."""

import re
from dataclasses import replace

import numpy as np

from glmflow.checks.fit import Fit
from glmflow.estimators.registry import remedy_for_separation
from glmflow.families.words import Advice
from glmflow.language.deparse import deparse, quote_name
from glmflow.language.syntax import Call, Expression, Name, Number, names_in

FORMULA_OPERATORS = ("+", "*", ":", "/", "^", "(")
FEWEST_FOR_SMOOTH = 10  # distinct values, which the default basis needs
SKEWED = 0.15  # the gap between mean and median, in standard deviations


def more_scatter(fit: Fit) -> str:
    return _family(_advice(fit).for_more_scatter)


def less_scatter(fit: Fit) -> str:
    """The families for that take neither random effects nor other parts."""
    is_simple = fit.model.block.rows_are_independent and not fit.family.parts
    return _family(_advice(fit).for_less_scatter) if is_simple else ""


def finite_estimates(fit: Fit) -> str:
    """A method, such as Firth's, that keeps estimates finite and takes off their bias in small samples."""
    block = fit.model.block
    remedy = remedy_for_separation(block) if block.estimator.maximises_likelihood else None
    return f"method: {remedy.name}" if remedy else ""


def other_shape(fit: Fit) -> str:
    """A family for residuals of the wrong shape."""
    if fit.residuals.is_binary:
        return other_link(fit)
    return _for_skew(fit) or _family(_advice(fit).for_other_shape)


def _advice(fit: Fit) -> Advice:
    return fit.model.candidate.family.advice


def _family(name: str | None) -> str:
    return f"family: {name}" if name else ""


def _for_skew(fit: Fit) -> str:
    name = _advice(fit).for_skew
    return _family(name) if name and _logarithm_fits_better(fit) else ""


def _logarithm_fits_better(fit: Fit) -> bool:
    """Only of a response that is positive and untransformed."""
    own = fit.tested.residuals
    if not isinstance(fit.model.candidate.left, Name):
        return False
    if fit.residuals.y.values.min() <= 0:
        return False
    logged = np.log(own.y.values)
    plain, of_log = (fit.tested.unexplained(v * fit.tested.root_weights) for v in (own.y.values, logged))
    spread = plain.std()
    middle = np.median(own.y.values)
    is_heavy_tailed = abs(np.median(plain)) < SKEWED * spread and np.quantile(own.y.values, 0.9) < 2 * middle
    return bool(of_log.std() * np.exp(logged.mean()) < spread and not is_heavy_tailed)


def other_link(fit: Fit) -> str:
    current = fit.model.problem.likelihood.link.name
    if mend := _for_skew(fit):
        return mend
    links = [link for link in ("log", "cloglog", "logit", "sqrt") if link in fit.family.links]
    if fit.family.scale == "logit":
        links = [link for link in links if link != "log"]
    elif fit.residuals.y.values.min() < 0:
        links = []
    return next((f"link: {link}" for link in links if link != current), "")


def varying_spread(fit: Fit, name: str | None) -> str:
    """For spread that changes with one predictor, or with the fitted value."""
    if mend := _for_skew(fit):
        return mend
    if fit.family.dispersion_part is None:
        return more_scatter(fit)
    names = [name] if name else list(fit.predictors)[:4]
    return setting("dispersion", f"~ {' + '.join(map(quote_name, names))}") if names else ""


def curved(fit: Fit, name: str, distinct: int) -> str:
    """The formula with a parabola in `name`, or with a smooth where that is not there to be replaced."""
    candidate = fit.model.candidate
    variable = Name(name)
    right = candidate.right
    for straight in (variable, Call("scale", (variable,))):
        right = _replaced(right, straight, Call("poly", (variable, Number(2))))
    uses = [other for other in candidate.variables if variable in names_in(other)]
    if right != candidate.right and len(uses) == 1:
        return _formula(f"{deparse(candidate.left)} ~ {deparse(right)}")
    if any(variable in names_in(smooth) for smooth in candidate.terms.smooths):
        return ""
    return with_term(fit, f"{'s' if distinct >= FEWEST_FOR_SMOOTH else 'factor'}({quote_name(name)})")


def without_term(fit: Fit, term: Expression) -> str:
    left, right = fit.model.candidate.left, fit.model.candidate.right
    if isinstance(right, Call) and right.function == "+" and term in right.arguments:
        rest = " + ".join(deparse(part) for part in right.arguments if part != term)
        return _formula(f"{deparse(left)} ~ {rest}")
    return _formula(f"{fit.model.candidate.formula} - {deparse(term)}")


def setting(key: str, text: str) -> str:
    """A line of YAML, quoted where a name in backticks would otherwise upset it."""
    return f"{key}: {quoted(text) if text.startswith('`') or ': ' in text or ' #' in text else text}"


def quoted(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def _formula(text: str) -> str:
    return setting("formula", text)


def with_term(fit: Fit, term: str) -> str:
    formula = fit.model.candidate.formula
    is_there = re.search(rf"(?<![\w.]){re.escape(term.removesuffix(')'))}(?![\w.])", formula)
    return "" if is_there else _formula(f"{formula} + {term}")


def _replaced(node: Expression, old: Expression, new: Expression) -> Expression:
    if isinstance(node, Call) and node.function in FORMULA_OPERATORS:
        return replace(node, arguments=tuple(_replaced(part, old, new) for part in node.arguments))
    return new if node == old else node
