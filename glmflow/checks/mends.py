"""The line of a spec that answers a finding."""

import re
from dataclasses import replace

import numpy as np

from glmflow.checks.fit import Fit
from glmflow.estimators.registry import remedy_for_separation
from glmflow.families.words import Advice
from glmflow.language.deparse import deparse, quote_name
from glmflow.language.syntax import Call, Expression, Name, Number, names_in
from glmflow.language.terms import RandomTerm, Term, Terms
from glmflow.language.values import Factor

FORMULA_OPERATORS = ("+", "*", ":", "/", "^", "(")
FEWEST_FOR_SMOOTH = 10  # distinct values, which the default basis needs
SKEWED = 0.15  # the gap between mean and median, in standard deviations


def more_scatter(fit: Fit) -> str:
    return _family(_advice(fit).for_more_scatter)


def less_scatter(fit: Fit) -> str:
    return _family(_advice(fit).for_less_scatter)


def no_zeros(fit: Fit) -> str:
    """For counts with fewer zeros than expected: a family that has none, or a part to set their share."""
    if fit.family.zero_words:  # a model takes only one
        return ""
    return (_family(_advice(fit).for_no_zeros) if fit.residuals.y.values.all() else "") or "hurdle: ~ 1"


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
    """Skew comes of a bound: 0, or 0 and 1 for proportions."""
    advice = _advice(fit)
    y = fit.residuals.y.values
    is_end = (y == 0) | (y == 1)
    is_proportion = isinstance(fit.model.candidate.left, Name) and y.min() >= 0 and y.max() <= 1
    if is_proportion and advice.for_proportions and is_end.any() and not is_end.all():
        return _family(advice.for_proportions)
    name = advice.for_skew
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
    added = map(quote_name, [name] if name else list(fit.predictors)[:4])
    present = fit.model.candidate.parts.get("dispersion", Terms(True, ()))
    labels = dict.fromkeys([*_addends(present), *added])
    return setting("dispersion", f"~ {' + '.join(labels)}") if labels else ""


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
    curve = f"{'s' if distinct >= FEWEST_FOR_SMOOTH else 'factor'}({quote_name(name)})"
    terms = candidate.terms
    own = [term for term in terms.terms if any(variable in names_in(one) for one in term.variables)]
    are_shapes = all(
        len(term.variables) == 1 and set(names_in(*term.variables)) == {variable} for term in own
    )
    if not (own and are_shapes and with_term(fit, curve)):
        return with_term(fit, curve)
    # The new curve spans the old one, which would be aliased beside it.
    others = replace(terms, terms=tuple(term for term in terms.terms if term not in own))
    return _formula(f"{deparse(candidate.left)} ~ {' + '.join([curve, *_addends(others)])}")


def without_term(fit: Fit, term: Expression) -> str:
    left, right = fit.model.candidate.left, fit.model.candidate.right
    if isinstance(right, Call) and right.function == "+" and term in right.arguments:
        rest = " + ".join(deparse(part) for part in right.arguments if part != term)
        return _formula(f"{deparse(left)} ~ {rest}")
    return _formula(f"{fit.model.candidate.formula} - {deparse(term)}")


def are_factors(fit: Fit, term: Term) -> bool:
    return all(isinstance(fit.model.sample.evaluator.value(own), Factor) for own in term.variables)


def with_cells(fit: Fit, term: Term, random: RandomTerm) -> str:
    """One variance for the levels of a factor within groups, where slopes would need a whole matrix."""
    return with_term(fit, f"(1 | {random.group_label}:{term.label})")


def with_slope(fit: Fit, term: Term, random: RandomTerm) -> str:
    """The formula with one term for all that varies by this group, `term` and its margins included."""
    terms = fit.model.candidate.terms
    alike = [own for own in terms.random if not own.structure and set(own.group) == set(random.group)]
    margins = (own for own in terms.terms if own.key < term.key)
    slopes = {own.key: own for own in (*(t for one in alike for t in one.effects.terms), *margins, term)}
    merged = RandomTerm(Terms(True, tuple(slopes.values())), random.group, correlated=True)
    others = (own for own in terms.random if own not in alike)
    return _formula(_written(fit, replace(terms, random=(merged, *others))))


def as_strata(fit: Fit, term: Term) -> str:
    """The formula with a factor's term turned into strata."""
    terms = fit.model.candidate.terms
    others = tuple(own for own in terms.terms if own != term)
    return _formula(_written(fit, replace(terms, terms=others, strata=(*terms.strata, *_bare(term)))))


def _bare(term: Term) -> list[Expression]:
    """Strata are factors anyway."""
    return [
        own.arguments[0] if isinstance(own, Call) and own.function == "factor" and own.arguments else own
        for own in term.variables
    ]


def with_logged_offset(fit: Fit, offset: Expression) -> str:
    """The formula's text."""
    terms = fit.model.candidate.terms
    offsets = tuple(Call("log", (own,)) if own == offset else own for own in terms.offsets)
    return _written(fit, replace(terms, offsets=offsets))


def _written(fit: Fit, terms: Terms) -> str:
    return f"{deparse(fit.model.candidate.left)} ~ {' + '.join(_addends(terms))}"


def _addends(terms: Terms) -> list[str]:
    return [
        *([] if terms.intercept else ["0"]),
        *(term.label for term in terms.terms),
        *(f"offset({deparse(offset)})" for offset in terms.offsets),
        *([terms.strata_label] if terms.strata else []),
        *(effect.label for effect in terms.random),
    ]


def setting(key: str, text: str) -> str:
    """A line of YAML, quoted where a name in backticks would otherwise upset it."""
    return f"{key}: {quoted(text) if text.startswith('`') or ': ' in text or ' #' in text else text}"


def flow_text(text: str) -> str:
    """As YAML takes it between braces."""
    return quoted(text) if re.search(r"[][,:#{}`]", text) else text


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
