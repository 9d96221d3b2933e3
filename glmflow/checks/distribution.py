"""Whether the response scatters about the fit as its family says."""

import numpy as np
from scipy.special import bdtrc, kolmogorov, ndtr, pdtrc, stdtr

from glmflow.arrays import Array
from glmflow.checks import mends
from glmflow.checks.check import check, tested_rows
from glmflow.checks.finding import (
    CROWDED,
    FEWEST_DF,
    TOO_FEW,
    Finding,
    Verdict,
    excused,
    judge,
    passed,
    untested,
    worst,
)
from glmflow.checks.fit import Fit, normal_scores
from glmflow.checks.leverage import FITTED_EXACTLY
from glmflow.checks.moments import moment_test

FAR_OUT = 0.002  # the share of a sound model's rows that count as outliers, half in each tail
MOST_NAMED = 3
FEW_ZEROS = 5
NOTABLE_DISTANCE, GRAVE_DISTANCE = 0.02, 0.05
NOTABLE_LEVERAGE = 0.05  # with less, fitting moves the distance by under 0.007
NO_DISTRIBUTION = "a quasi model states a mean and a variance, but no distribution"


@check(
    title="distribution",
    applies=lambda fit: fit.family.has_row_distribution,
    coverage=tested_rows,
    symbol="D",
)
def uniformity(fit: Fit) -> Finding:
    """The Kolmogorov-Smirnov distance of the quantile residuals from a uniform distribution.

    Cautious, since the model was fitted to the same rows. Stephens (1970), JRSS B 32, 115-122.
    """
    p_value, distance = _kolmogorov_smirnov(fit.tested.quantiles)
    if not fit.has_distribution:
        return untested(NO_DISTRIBUTION, distance)
    if fit.tested.df_residual < FEWEST_DF:
        return untested(TOO_FEW, distance)
    if (verdict := judge(p_value, distance, NOTABLE_DISTANCE, GRAVE_DISTANCE)) == Verdict.OK:
        return passed(distance, p_value, "No sign of a wrong distribution.")
    if fit.tested.leverage.mean() > NOTABLE_LEVERAGE:
        restored = _kolmogorov_smirnov(ndtr(fit.tested.restored_scores))
        if judge(*restored, NOTABLE_DISTANCE, GRAVE_DISTANCE) == Verdict.OK:
            return excused(distance, p_value, CROWDED)
    meaning = (
        "The residuals do not have the distribution that the model expects, "
        "so its intervals, p-values and ranking may mislead."
    )
    is_narrow = fit.family.support.measure == "probability" and fit.tested.scores.std() < 0.9
    mend = mends.less_scatter(fit) if is_narrow else mends.other_shape(fit)
    return Finding(distance, p_value, verdict, meaning, mend)


def _kolmogorov_smirnov(quantiles: Array) -> tuple[float, float]:
    """The p-value and the distance."""
    n = len(quantiles)
    gaps = np.sort(quantiles) - np.arange(n) / n
    distance = float(max(gaps.max(), 1 / n - gaps.min()))
    return float(kolmogorov(distance * (np.sqrt(n) + 0.12 + 0.11 / np.sqrt(n)))), distance


@check(counts="row")
def outliers(fit: Fit) -> Finding:
    """The rows outside the central 99.8% of their distributions: are they too many, or one too far out?

    The second is Bonferroni's test: Cook & Weisberg (1982), Residuals and Influence in Regression, 2.2.
    """
    if fit.df_residual < FEWEST_DF:
        return untested(TOO_FEW)
    tails = _tail_areas(fit)
    far = np.flatnonzero(tails < FAR_OUT)
    chances = max(fit.n, float(np.sum(fit.weights)))
    of_worst = float(tails.min()) * chances
    of_count = float(bdtrc(len(far) - 1, int(chances), FAR_OUT)) if len(far) else 1.0
    expected = FAR_OUT * chances
    p_value = min(1.0, 2 * of_worst, 2 * of_count)
    # One wild row is always worth a look, and grave where it makes up a twentieth of all the scatter.
    share = float(normal_scores(tails.min() / 2) ** 2 / fit.n)
    verdict = worst(
        judge(2 * of_worst, share, notable=0, grave=0.05),
        judge(2 * of_count, len(far) / expected, notable=2, grave=5),
    )
    if verdict == Verdict.OK:
        return passed(len(far), p_value, "No more than chance would give.")
    names = ", ".join(f"`{label}`" for label in fit.labels(far[np.argsort(tails[far])[:MOST_NAMED]]))
    meaning = f"One row lies far from the fit: {names}. Look it up for a slip in the data."
    if len(far) > 1:
        meaning = (
            f"{len(far):,} rows lie far from the fit, where {_about(expected)} would by chance. "
            f"The furthest are {names}. Look them up for slips in the data."
        )
    if fit.model.block.estimator.resists_outliers:
        return Finding(
            len(far), p_value, Verdict.OK, f"{meaning} The robust fit gives such rows little weight."
        )
    return Finding(len(far), p_value, verdict, meaning, mends.other_shape(fit))


def _tail_areas(fit: Fit) -> Array:
    """Each row's two-sided chance of lying as far out as it does."""
    own = fit.independent
    lower, upper = own.interval
    tails: Array = np.clip(2 * np.minimum(upper, 1 - lower), 0, 1)
    if not fit.has_distribution:
        return np.asarray(2 * ndtr(normal_scores(tails / 2) / 1.25))  # the stand-in's tails are a guess
    if fit.family.support.measure != "density" or not fit.model.problem.estimates_dispersion:
        return tails
    # A wild row inflates the dispersion and so hides itself, unless it is judged by the other rows alone.
    scores = normal_scores(upper) if own.normal_values is None else own.standardised
    df = fit.df_residual
    # What the deviance would lose without the row: Williams (1987), Applied Statistics 36, 181-191.
    pull = np.where(fit.leverage < FITTED_EXACTLY, fit.leverage / (1 - fit.leverage), 0)
    losses = scores**2 + pull * own.standardised**2
    squares = losses * df / np.sum(fit.weights * scores**2 / np.mean(fit.weights))
    far = np.flatnonzero(squares > min(2, df / 2))
    tails = np.ones(fit.n)
    tails[far] = 2 * stdtr(df - 1, -np.sqrt(squares[far] * (df - 1) / np.maximum(df - squares[far], 1e-12)))
    return tails


def _has_zero_counts(fit: Fit) -> bool:
    return fit.residuals.is_count and bool(fit.family.support.holds(np.zeros(1))[0])


@check(title="zeros", applies=_has_zero_counts, coverage=tested_rows, symbol="ratio")
def zero_inflation(fit: Fit) -> Finding:
    """The zeros observed over the zeros expected, with a score test that allows for the fitting.

    van den Broek (1995), Biometrics 51, 738-743.
    """
    tested = fit.tested
    own = tested.residuals
    if not fit.has_distribution:
        return untested(NO_DISTRIBUTION)
    chance = own.family.cdf(own.y.with_values(np.zeros(tested.n)), *own.scales)
    seen = int(np.sum(own.y.values == 0))
    expected = float(chance.sum())
    ratio = seen / expected if expected > 1e-9 else np.inf if seen else np.nan
    if tested.df_residual < FEWEST_DF:
        return untested(TOO_FEW, ratio)
    if expected < FEW_ZEROS:  # too rare to simulate
        p_value = min(1.0, 2 * float(pdtrc(seen - 1, expected))) if seen else 1.0
    else:
        p_value = moment_test(tested, lambda y: (y == 0) - chance).p_value
    rows = "row" if seen == 1 else "rows"
    counted = f"The count is zero in {seen:,} {rows}, where the model expects {_about(expected)}"
    gap = abs(seen - expected) / max(expected, 1)
    if (verdict := judge(p_value, gap, notable=0.03, grave=0.2)) == Verdict.OK:
        return Finding(ratio, p_value, verdict, f"{counted}.")
    if seen < expected:
        meaning = f"{counted}. Zeros may have gone unrecorded, or arise by a process of their own."
        return Finding(ratio, p_value, verdict, meaning, mends.no_zeros(fit))
    if fit.family.zero_words:
        meaning = (
            f"{counted}, even with its zero part. That part may lack a predictor, or the family be wrong."
        )
        return Finding(ratio, p_value, verdict, meaning, mends.more_scatter(fit))
    meaning = f"{counted}. Some zeros may arise by a process of their own, or from extra scatter."
    return Finding(ratio, p_value, verdict, meaning, "zero_inflation: ~ 1")


def _about(count: float) -> str:
    return "fewer than 1" if count < 0.95 else f"about {count:,.0f}"
