"""Whether an effect differs among the groups of a model that gives them all the same one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from glmflow.arrays import Array, Index, some_rows
from glmflow.checks import mends
from glmflow.checks.check import Coverage, check
from glmflow.checks.finding import FEWEST_DF, Finding, Verdict, judge, passed, untested
from glmflow.checks.fit import MOST_TESTED, Fit, normal_scores, shared
from glmflow.checks.leverage import mean_df
from glmflow.checks.mixed import has_groups
from glmflow.language.syntax import Name
from glmflow.language.terms import Term
from glmflow.terms.random_effects import MOST_EFFECTS, RandomPart, same_groups, spans
from glmflow.terms.smooths.variables import inputs_of

MOST_GROUPS = 1000  # whole groups are sampled before rows, since a slope needs several rows of each
NOTABLE_RATIO, GRAVE_RATIO = 1.25, 2  # at these, a test at 5% errs 8% and 17% of the time
DEPENDENT = 1e-9


class SlopeTest(NamedTuple):
    """`ratio` is the variance among the groups' own estimates of a term, over what chance would give."""

    p_value: float
    ratio: float
    term: Term
    part: RandomPart
    is_one_column: bool


@shared
def grouped_samples(fit: Fit) -> list[tuple[RandomPart, Index]]:
    """The first random effect of each grouping, and the rows in which it is tested."""
    rng = fit.rng("slopes")
    samples: list[tuple[RandomPart, Index]] = []
    for part in fit.model.block.random:
        if part.placed or any(same_groups(part, other) for other, _ in samples):
            continue
        rows = fit.countable_rows
        if len(rows) > MOST_TESTED:
            rows = rows[np.isin(part.effect.codes[rows], some_rows(part.effect.levels, MOST_GROUPS, rng))]
        samples.append((part, rows[some_rows(len(rows), MOST_TESTED, rng)]))
    return samples


def sampled_rows(fit: Fit) -> Coverage:
    return Coverage(min(len(rows) for _, rows in grouped_samples(fit)), fit.n)


def _has_slopes(fit: Fit) -> bool:
    return has_groups(fit) and fit.model.block.effects_add


@check(title="random slopes", applies=_has_slopes, coverage=sampled_rows, symbol="F")
def random_slopes(fit: Fit) -> Finding:
    """An F test, on the residuals, of a slope for each group, for each term that varies within groups.

    The p-value of the clearest is multiplied by the number of tests. Barr et al. (2013), Journal of Memory
    and Language 68, 255-278; Schielzeth & Forstmeier (2009), Behavioral Ecology 20, 416-420.
    """
    slopes = [slope for part, rows in grouped_samples(fit) for slope in _slopes(fit, part, rows)]
    if not slopes:
        return untested("no term without a random slope has enough rows, and values, within groups")
    found = min(slopes, key=lambda slope: (slope.p_value, -slope.ratio))
    p_value = min(1.0, found.p_value * len(slopes))
    if (verdict := judge(p_value, found.ratio, NOTABLE_RATIO, GRAVE_RATIO)) == Verdict.OK:
        return passed(found.ratio, p_value, "No sign that an effect differs among the groups.")
    meaning = (
        f"The effect of `{found.term.label}` differs among the levels of `{found.part.group}` more than the "
        "model allows, so its interval is too narrow and its p-value too small."
    )
    is_factor = not found.is_one_column and mends.are_factors(fit, found.term)
    mend = mends.with_cells if is_factor else mends.with_slope
    return Finding(found.ratio, p_value, verdict, meaning, mend(fit, found.term, found.part.term))


def _slopes(fit: Fit, part: RandomPart, rows: Index) -> Iterator[SlopeTest]:
    own = fit.independent.take(rows)
    scores = normal_scores(fit.quantiles[rows]) if fit.has_distribution else own.standardised
    codes = np.unique(part.effect.codes[rows], return_inverse=True)[1]
    root_weights = np.sqrt(own.working_weights)
    allowed = _allowed(fit, part)[:, rows]
    terms = _term_columns(fit, rows)
    for term, columns in terms.items():
        margins = [values for other, values in terms.items() if other.key < term.key]
        base = np.vstack([allowed, *margins])
        if len(base) + len(columns) > MOST_EFFECTS:
            continue
        explained, ranks = within_groups(np.vstack([base, columns]), root_weights, scores, codes)
        gained = ranks[len(base) :]
        df = gained.sum() - np.count_nonzero(gained)  # the fixed term has taken the groups' common slope
        df_residual = len(rows) - ranks.sum() - max(mean_df(fit.model) - len(columns) - 1, 0)
        left = scores @ scores - explained.sum()
        if df > 0 and df_residual >= FEWEST_DF and left > 0:
            ratio = float(explained[len(base) :].sum() / df / (left / df_residual))
            yield SlopeTest(float(fdtrc(df, df_residual, ratio)), ratio, term, part, len(columns) == 1)


def _allowed(fit: Fit, part: RandomPart) -> Array:
    """An intercept, and the slopes that correlate with it. One under `||` is tied to zero, so is tested."""
    ones = np.ones((1, fit.n))
    alike = (other for other in fit.model.block.random if same_groups(part, other))
    return np.vstack([ones, *(own for other in alike for own in other.bundles if spans(own, ones))])


def _term_columns(fit: Fit, rows: Index) -> dict[Term, Array]:
    """The columns of each parametric term, and the straight line of each number in a smooth."""
    model = fit.model
    values = model.block.design.columns.values
    terms = {
        coded.term: values[np.ix_(coded.columns, rows)]
        for coded in model.block.parametric_terms(model.member)
        if coded.term and len(coded.columns) < MOST_EFFECTS
    }
    for variable in (own for smooth in model.candidate.terms.smooths for own in inputs_of(smooth)):
        if isinstance(variable, Name) and isinstance(column := fit.frame.columns[variable.name], np.ndarray):
            terms.setdefault(Term((variable,)), column[None, rows])
    return terms


def within_groups(
    columns: Array, root_weights: Array, scores: Array, codes: Index, centre: bool = True
) -> tuple[Array, Index]:
    """Gram-Schmidt in all groups at once. To `centre` (columns, rows), the first must be the intercept.

    Returns the sum of squares that each column explains after those before it, and in how many groups it
    is independent of them.
    """
    basis: list[Array] = []
    explained = np.zeros(len(columns))
    ranks = np.zeros(len(columns), np.intp)
    for j, column in enumerate(columns):
        left = (column - column.mean() if j and centre else column) * root_weights
        whole = np.bincount(codes, left * left)
        for earlier in basis:
            left = left - earlier * np.bincount(codes, earlier * left)[codes]
        squares = np.bincount(codes, left * left)
        is_new = squares > DEPENDENT * whole
        if is_new.any():
            basis.append(left / np.sqrt(np.where(is_new, squares, np.inf))[codes])
            explained[j] = np.sum(np.bincount(codes, basis[-1] * scores) ** 2)
            ranks[j] = np.count_nonzero(is_new)
    return explained, ranks
