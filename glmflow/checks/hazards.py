"""Whether each term of Cox's model has the same effect at all times."""

import numpy as np
from scipy.special import chdtrc

from glmflow.arrays import Array, Index
from glmflow.checks import mends
from glmflow.checks.check import check
from glmflow.checks.finding import FEWEST_DF, Finding, Verdict, judge, passed, untested
from glmflow.checks.fit import Fit
from glmflow.engine.fits import Ending
from glmflow.families.kaplan_meier import kaplan_meier
from glmflow.terms.design import CodedTerm

# Chi-square for each event: about the share of the Schoenfeld residuals' variance that follows time.
NOTABLE, GRAVE = 0.01, 0.05
UNINFORMED = 1e-9


@check(applies=lambda fit: not fit.family.has_row_distribution, symbol="χ²")
def proportional_hazards(fit: Fit) -> list[Finding]:
    """Each term's score test for a coefficient that changes with time. Agrees with `survival::cox.zph`.

    Time is taken as the share that has had the event by then. The verdict allows for the number of terms.
    Grambsch & Therneau (1994), Biometrika 81, 515-526.
    """
    model = fit.model
    terms = [coded for coded in model.block.parametric_terms(model.member) if model.mask[coded.columns].any()]
    events = int(np.count_nonzero(~model.problem.y.is_censored))
    if not terms:
        return [untested("the model has no predictor")]
    if model.fit.endings[0] == Ending.SEPARATED:
        return [untested("some coefficients are infinite")]
    if events - model.mask.sum() < FEWEST_DF:
        return [untested("there are too few events to judge by")]
    scores, information = _trend_scores(fit)
    findings = []
    for coded in terms:
        own = np.flatnonzero(np.isin(np.flatnonzero(model.mask), coded.columns))
        findings.append(_finding(fit, coded, *_score_test(scores, information, own), events, len(terms)))
    return findings


def _trend_scores(fit: Fit) -> tuple[Array, Array]:
    """The score of each coefficient's slope in time, and its information given the coefficients."""
    from glmflow.engine.partial_likelihood import at_estimates

    model = fit.model
    y = model.problem.y
    partial, risks = at_estimates(model.problem, model.x[None])
    times, surviving = kaplan_meier(y.values, ~y.is_censored)
    elapsed = 1 - np.append(1, surviving)[np.searchsorted(times, partial.sets.times), None]
    elapsed -= elapsed[risks.terms.times].mean()
    plain, by_time, by_square = (partial.second_order(risks, elapsed**power) for power in range(3))
    scale = np.sqrt(plain.negative_hessian[0].diagonal()[model.mask])
    of_beta, shared, of_trend = (
        one.negative_hessian[0][np.ix_(model.mask, model.mask)] / np.outer(scale, scale)
        for one in (plain, by_time, by_square)
    )
    return by_time.gradient[0, model.mask] / scale, of_trend - shared @ np.linalg.solve(of_beta, shared)


def _score_test(scores: Array, information: Array, own: Index) -> tuple[float, int]:
    """Chi-square and its df, which are fewer than the columns where a level's events all share a time."""
    sizes, directions = np.linalg.eigh(information[np.ix_(own, own)])
    kept = sizes > UNINFORMED
    return float(np.sum((scores[own] @ directions)[kept] ** 2 / sizes[kept])), int(kept.sum())


def _finding(fit: Fit, coded: CodedTerm, chisq: float, df: int, events: int, terms: int) -> Finding:
    p_value = float(chdtrc(df, chisq)) if df else np.nan
    verdict = judge(p_value * terms, chisq / events, NOTABLE, GRAVE)
    if not df:
        meaning = untested("it is informed by one time alone").meaning
    elif verdict == Verdict.OK:
        meaning = passed(chisq, p_value * terms, "No sign that its effect changes with time.").meaning
    else:
        meaning = (
            f"The effect of `{coded.label}` changes with time, so its hazard ratio is only an average "
            "over this study's follow-up."
        )
    mend = "" if verdict == Verdict.OK else _mend(fit, coded)
    return Finding(chisq, p_value, verdict, meaning, mend, term=coded.label)


def _mend(fit: Fit, coded: CodedTerm) -> str:
    """A factor can have a baseline for each level. Otherwise, a family whose hazards are not proportional."""
    assert coded.term is not None
    if len(coded.term.variables) == 1 and coded.has_factor:
        return mends.as_strata(fit, coded.term)
    return mends.other_shape(fit)
