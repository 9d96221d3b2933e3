"""The line of a spec that answers a finding."""

import re
from dataclasses import replace

import numpy as np

from glmflow.checks.fit import Fit
from glmflow.language.deparse import deparse, quote_name
from glmflow.language.syntax import Call, Expression, Name, Number, names_in

FORMULA_OPERATORS = ("+", "*", ":", "/", "^", "(")
FEWEST_FOR_SMOOTH = 10  # distinct values, which the default basis needs
MORE_SCATTER = {
    "poisson": "family: negbin",
    "quasipoisson": "family: negbin",
    "binomial": "family: betabinomial",
    "quasibinomial": "family: betabinomial",
    "negbin": "family: nbinom1",
    "nbinom1": "family: negbin",
}
OTHER_SHAPE = MORE_SCATTER | {
    "gaussian": "family: student",
    "gamma": "family: lognormal",
    "lognormal": "family: gamma",
    "inverse_gaussian": "family: lognormal",
}
SKEWED = 0.15  # the gap between mean and median, in standard deviations


def more_scatter(fit: Fit) -> str:
    return MORE_SCATTER.get(fit.model.candidate.spec.family, "")


def less_scatter(fit: Fit) -> str:
    if fit.is_mixed or fit.family.parts:
        return ""
    return "family: quasipoisson" if fit.residuals.is_count else "family: quasibinomial"


def firth(fit: Fit) -> str:
    """Firth's penalty keeps estimates finite, and takes off their bias in small samples."""
    spec, problem = fit.model.candidate.spec, fit.model.problem
    applies = spec.family == "binomial" and spec.method == "ml" and problem.plain and not problem.penalised
    return "method: firth" if applies else ""


def other_shape(fit: Fit) -> str:
    """A family for residuals of the wrong shape."""
    if fit.residuals.is_binary:
        return other_link(fit)
    if is_skewed_measurement(fit):
        return "family: lognormal"
    return OTHER_SHAPE.get(fit.model.candidate.spec.family, "")


def is_skewed_measurement(fit: Fit) -> bool:
    """Whether a gaussian response is positive and untransformed, and its logarithm would fit better."""
    own = fit.tested.residuals
    if fit.model.candidate.spec.family != "gaussian" or not isinstance(fit.model.candidate.left, Name):
        return False
    if fit.residuals.y.values.min() <= 0:
        return False
    logged = np.log(own.y.values)
    plain, of_log = (fit.tested.unexplained(v * fit.tested.root_weights) for v in (own.y.values, logged))
    spread, middle = plain.std(), np.median(own.y.values)
    is_heavy_tailed = abs(np.median(plain)) < SKEWED * spread and np.quantile(own.y.values, 0.9) < 2 * middle
    return bool(of_log.std() * np.exp(logged.mean()) < spread and not is_heavy_tailed)


def other_link(fit: Fit) -> str:
    current = fit.model.problem.likelihood.link.name
    if is_skewed_measurement(fit):
        return "family: lognormal"
    links = [link for link in ("log", "cloglog", "logit", "sqrt") if link in fit.family.links]
    if fit.family.scale == "logit":
        links = [link for link in links if link != "log"]
    elif fit.residuals.y.values.min() < 0:
        links = []
    return next((f"link: {link}" for link in links if link != current), "")


def varying_spread(fit: Fit, name: str | None) -> str:
    """For spread that changes with one predictor, or with the fitted value."""
    if is_skewed_measurement(fit):
        return "family: lognormal"
    if not fit.family.parameters:
        return more_scatter(fit)
    names = [name] if name else list(fit.predictors)[:4]
    return setting("dispersion", f"~ {' + '.join(map(quote_name, names))}") if names else ""


def curved(fit: Fit, name: str, distinct: int) -> str:
    """The formula with a parabola in `name`, or with a smooth where that is not there to be replaced."""
    candidate, variable = fit.model.candidate, Name(name)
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
