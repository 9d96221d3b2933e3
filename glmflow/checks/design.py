"""Whether the data can tell the model's coefficients apart, and hold enough rows for them."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.checks import mends
from glmflow.checks.check import check
from glmflow.checks.finding import Finding, Verdict, untested
from glmflow.checks.fit import Fit
from glmflow.checks.leverage import mean_df
from glmflow.engine.fits import Ending
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.errors import some_names
from glmflow.language.syntax import Name, names_in
from glmflow.language.terms import Term

NOTABLE_VIF, GRAVE_VIF = 5, 10
ENOUGH_ROWS, FEWEST_ROWS = 5, 3
ENOUGH_EVENTS, FEWEST_EVENTS = 15, 5


@check(title="collinearity", symbol="GVIF")
def vif(fit: Fit) -> list[Finding]:
    """Each term's generalised variance inflation. Agrees with `car::vif`.

    The verdict is on the inflation for each column, and leaves out interactions and a term's own relatives,
    such as x beside x²: that overlap changes with centring, and no test or prediction does.
    Fox & Monette (1992), JASA 87, 178-183.
    """
    model = fit.model
    terms = {
        coded.term: kept
        for coded in model.block.parametric_terms(model.member)
        if coded.term and len(kept := coded.columns[model.mask[coded.columns]])
    }
    if not model.candidate.has_coefficients("mean"):
        return [untested("a nonlinear mean is left out")]
    if not terms:
        has_smooths = not model.block.is_parametric(model.member)
        return [untested("smooths are left out" if has_smooths else "the mean has no terms to overlap")]
    factor, places = _information(fit, terms)
    inverse = np.asarray(np.linalg.inv(factor))
    findings = []
    for term, own in places.items():
        inflation = _inflation(factor, inverse, own)
        meaning = "Other terms overlap little with it."
        if inflation >= NOTABLE_VIF:
            meaning = f"That is spread over its {len(own)} columns, each of which other terms overlap little."
        finding = Finding(inflation, meaning=meaning, term=term.label)
        if inflation ** (1 / max(len(own), 1)) >= NOTABLE_VIF:
            finding = _overlapping(fit, finding, term, factor, places)
        findings.append(finding)
    return findings


def _information(fit: Fit, terms: dict[Term, Index]) -> tuple[Array, dict[Term, Index]]:
    """R, where R'R is the inverse of the slopes' covariance, and each term's columns in it."""
    model = fit.model
    columns = np.concatenate(list(terms.values()))
    has_intercept = model.candidate.terms.intercept
    root = model.root[columns]
    if has_intercept and model.fit.endings[0] < Ending.EDGE and root.shape[1] >= len(columns):
        upper = _triangle((root / np.linalg.norm(root, axis=1, keepdims=True)).T)
        if (np.abs(upper.diagonal()) > 1e-13).all():
            return np.asarray(np.linalg.inv(upper).T), _places(terms, columns)
    # The covariance is infinite, or takes in the overall mean, so the columns themselves are judged.
    values = model.block.design.columns.values[columns]
    pool = ModelMatrix.of(np.vstack([np.ones(fit.n), values]))
    kept = pool.independent(np.arange(len(pool)))
    factor = _triangle(pool.factor[:, kept] / pool.lengths[kept])[1:, 1:]
    return factor, _places(terms, columns[kept[1:] - 1])


def _triangle(columns: Array) -> Array:
    return np.asarray(np.linalg.qr(columns, mode="r"))


def _places(terms: dict[Term, Index], columns: Index) -> dict[Term, Index]:
    place = {column: position for position, column in enumerate(columns.tolist())}
    return {term: np.array([place[j] for j in own if j in place], np.intp) for term, own in terms.items()}


def _inflation(factor: Array, inverse: Array, own: Index) -> float:
    logs = (np.linalg.slogdet(part @ part.T)[1] for part in (factor.T[own], inverse[own]))
    return float(max(np.exp(sum(logs)), 1))


def _overlapping(fit: Fit, finding: Finding, term: Term, factor: Array, places: dict[Term, Index]) -> Finding:
    own = places[term]
    names = _names(term)
    others = [other for other in places if len(other.variables) == 1 and names.isdisjoint(_names(other))]
    each = 1.0
    if others and len(term.variables) == 1:
        part = _triangle(factor[:, np.concatenate([own, *(places[other] for other in others)])])
        each = _inflation(part, np.asarray(np.linalg.inv(part)), np.arange(len(own))) ** (1 / len(own))
    if each < NOTABLE_VIF:
        return replace(
            finding, meaning="The overlap is with interactions or its own powers, and does no harm."
        )
    units = factor / np.linalg.norm(factor, axis=0)
    closest = max(others, key=lambda other: np.abs(units[:, own].T @ units[:, places[other]]).max(initial=0))
    meaning = (
        f"`{term.label}` overlaps with other terms, most with `{closest.label}`, which makes its standard "
        f"error {np.sqrt(each):.1f} times as large. Predictions hold, but each effect alone is unsure."
    )
    mend = mends.without_term(fit, term.variables[0])
    if fit.is_dredged:
        mend = _kept_apart(fit, [one for one in places if one in (term, closest)])
    verdict = Verdict.FAIL if each >= GRAVE_VIF else Verdict.WARN
    return replace(finding, verdict=verdict, meaning=meaning, mend=mend)


def _names(term: Term) -> set[Name]:
    return {name for variable in term.variables for name in names_in(variable)}


def _kept_apart(fit: Fit, pair: list[Term]) -> str:
    """The dredge's `never_together` with one more pair, unless every subset must hold both."""
    members = fit.model.block.members
    dredge = fit.study.spec.dredge
    keys = {term.key for term in pair}
    if dredge is None or members.present[:, [term.key in keys for term in members.terms]].all():
        return ""
    lists = [*dredge.never_together, [term.label for term in pair]]
    texts = (", ".join(own if own.isidentifier() else mends.quoted(own) for own in one) for one in lists)
    return f"never_together: [{', '.join(f'[{text}]' for text in texts)}]"


@check()
def sample_size(fit: Fit) -> Finding:
    """Rows for each coefficient of the mean but the intercept. For 0/1 data only the rarer outcome counts.

    Harrell (2015), Regression Modeling Strategies, 2nd ed., section 4.4; Harrison et al. (2018),
    PeerJ 6, e4794.
    """
    slopes = mean_df(fit.model) - fit.model.candidate.terms.intercept
    rows, unit = _effective_rows(fit)
    enough = ENOUGH_EVENTS if fit.residuals.is_binary else ENOUGH_ROWS
    fewest = FEWEST_EVENTS if fit.residuals.is_binary else FEWEST_ROWS
    each = rows / max(slopes, 1)
    counted = f"There are {each:,.{0 if each >= 20 else 1}f} {unit} for each coefficient"
    if each >= enough or slopes < 0.5:
        return Finding(each, meaning=f"{counted}.")
    if _has_exact_tests(fit):
        meaning = (
            f"{counted}, where {enough} are advised. The tests and confidence intervals allow for that, "
            "but the largest of so many effects are likely to shrink in new data."
        )
        return Finding(each, verdict=Verdict.WARN, meaning=meaning)
    bearable = int(rows // enough)
    room = (
        f"the data can bear about {bearable} besides the intercept" if bearable else "even one is a stretch"
    )
    meaning = (
        f"{counted}, where {enough} are advised: {room}. "
        "Effects are likely to be overstated, and to shrink in new data."
    )
    mend = _fewer_terms(fit, bearable) if fit.is_dredged else mends.finite_estimates(fit)
    return Finding(each, verdict=Verdict.FAIL if each < fewest else Verdict.WARN, meaning=meaning, mend=mend)


def _has_exact_tests(fit: Fit) -> bool:
    """As a paired t test has, with two rows for each coefficient, unless a search chose its terms."""
    block = fit.model.block
    is_plain = block.problem.is_least_squares and block.rows_are_independent and not block.is_penalised
    return is_plain and block.estimator.maximises_likelihood and not fit.is_dredged


def _fewer_terms(fit: Fit, bearable: int) -> str:
    """The largest `max_terms` that keeps every subset to so many slopes. A factor is one term of several."""
    model = fit.model
    block = model.block
    fits = fit.study.ranking.fits[fit.study.comparison.locate(model.number)[0]]
    slopes = fits.mean_df(block.mean) - (model.candidate.terms.intercept and block.family.has_intercept)
    sizes = block.members.present.sum(axis=1)
    most = int(sizes[slopes > bearable].min(initial=sizes[model.member])) - 1
    return f"max_terms: {most}" if most >= max(sizes.min(), 1) else ""


def _effective_rows(fit: Fit) -> tuple[float, str]:
    """How much the data hold to estimate from, and what that counts."""
    y = fit.residuals.y
    if fit.residuals.is_binary:
        ones = np.sum(fit.weights * y.values)
        zeros = np.sum(fit.weights * (1 - y.values))
        return float(min(ones, zeros)), "cases of the rarer outcome"
    if fit.family.weights_are == "trials" and fit.family.has_likelihood:
        rarer = min(y.values.sum(), np.sum(y.size - y.values))
        return float(max(fit.n, rarer)), "rows or rarer outcomes"
    if y.limits is not None:
        return float(np.count_nonzero(~y.is_censored)), "uncensored rows"
    if fit.model.block.classes:  # whose weights are frequencies
        return float(max(fit.n, np.sum(fit.weights))), "rows"
    return float(fit.n), "rows"


def _can_separate(fit: Fit) -> bool:
    return fit.family.weights_are == "trials" or fit.model.fit.endings[0] == Ending.SEPARATED


@check(applies=_can_separate, counts="")
def separation(fit: Fit) -> Finding:
    """The number of coefficients that are infinite, because they predict some rows perfectly.

    Albert & Anderson (1984), Biometrika 71, 1-10; Heinze & Schemper (2002), Statistics in
    Medicine 21, 2409-2419.
    """
    model = fit.model
    if model.fit.endings[0] != Ending.SEPARATED:
        return Finding(0, meaning="Every coefficient has a finite estimate.")
    infinite = np.flatnonzero(np.isinf(model.fit.variances[0, model.block.mean]))
    names = some_names([model.block.design.names[j] for j in infinite], 3)
    meaning = (
        f"Some rows are predicted perfectly, so there is no finite estimate of {names or 'a slope'}. "
        "The ranking holds, but those estimates, and their confidence intervals, do not exist."
    )
    verdict = Verdict.FAIL if fit.family.weights_are == "trials" else Verdict.WARN
    return Finding(
        len(infinite), verdict=verdict, meaning=meaning, mend=mends.finite_estimates(fit) or "method: bayes"
    )
